// Finds and executes a command, as a shell would.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "locus/core/environment.hpp"
#include "locus/core/error.hpp"

namespace locus {

/// A command is missing, or cannot be executed.
class CannotExecute : public Error {
 public:
  CannotExecute(int status, const std::string& message) : Error{message}, status_{status} {}
  /// As a shell gives it: 127 if the command is missing, otherwise 126.
  int status() const { return status_; }

 private:
  int status_;
};

/// A command as execve wants it, so that executing it needs no allocation.
class Program {
 public:
  /// The command is looked up in the PATH of `environment`. Throws BadInput if there is none.
  Program(std::vector<std::string> command, const Environment& environment);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Returns only if it fails. Safe between vfork and exec.
  void execute() noexcept;

  /// Why execute() returned.
  CannotExecute failure() const;
  int error() const { return error_; }

 private:
  enum class Fault : std::uint8_t { missing, not_on_path, no_interpreter, refused };

  std::vector<std::string> command_;
  std::vector<std::string> variables_;
  std::vector<std::string> candidates_;
  std::vector<char*> shell_argv_;  ///< the shell's name, then the command's argv
  std::vector<char*> envp_;
  std::string shell_ = "/bin/sh";
  Fault fault_ = Fault::missing;
  int error_ = 0;
};

/// Replaces this process with the command, or throws CannotExecute.
[[noreturn]] void execute_in_place(std::vector<std::string> command,
                                   const Environment& environment);

}  // namespace locus
