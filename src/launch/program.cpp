#include "launch/program.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

#include "core/text.hpp"
#include "os/system.hpp"

namespace locus {
namespace {

constexpr int status_not_executable = 126;
constexpr int status_missing = 127;

bool is_path(const std::string& name) { return name.find('/') != std::string::npos; }

std::vector<std::string> candidates_for(const std::string& name, const Environment& environment) {
  if (name.empty()) return {};
  if (is_path(name)) return {name};
  std::vector<std::string> candidates;
  const std::string_view path = environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(path, ':')) {
    candidates.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  }
  return candidates;
}

void append_pointers(std::vector<std::string>& texts, std::vector<char*>& pointers) {
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
}

/// Shells run a text file without `#!` as a script, but not another machine's binary.
bool starts_with_text(const char* path) noexcept {
  const Descriptor file{open(path, O_RDONLY | O_CLOEXEC)};
  std::array<char, 128> start{};
  const ssize_t size = read(file.number(), start.data(), start.size());
  if (size < 0) return false;
  const std::string_view text{start.data(), static_cast<std::size_t>(size)};
  return text.substr(0, text.find('\n')).find('\0') == std::string_view::npos;
}

}  // namespace

Program::Program(std::vector<std::string> command, const Environment& environment)
    : command_{std::move(command)}, variables_{environment.entries()} {
  if (command_.empty()) throw BadInput{"there is no command to run; give one after --"};
  candidates_ = candidates_for(command_.front(), environment);
  shell_argv_.push_back(shell_.data());
  append_pointers(command_, shell_argv_);
  append_pointers(variables_, envp_);
}

void Program::execute() noexcept {
  for (std::string& path : candidates_) {
    execve(path.c_str(), &shell_argv_[1], envp_.data());
    int error = errno;
    if (error == ENOEXEC && starts_with_text(path.c_str())) {
      shell_argv_[1] = path.data();
      execve(shell_.c_str(), shell_argv_.data(), envp_.data());
      error = errno;
    }
    struct stat file{};
    const bool exists = stat(path.c_str(), &file) == 0;
    const bool is_folder = exists && S_ISDIR(file.st_mode);
    // A search passes over folders, and over entries of PATH that cannot be entered.
    if (is_path(command_.front()) ? !exists && error == ENOENT : !exists || is_folder) continue;
    fault_ = error == ENOENT ? Fault::no_interpreter : Fault::refused;
    error_ = is_folder ? EISDIR : error;
    if (error != EACCES) return;
  }
  struct stat file{};
  if (fault_ == Fault::missing && stat(command_.front().c_str(), &file) == 0 &&
      S_ISREG(file.st_mode))
    fault_ = Fault::not_on_path;
}

CannotExecute Program::failure() const {
  const std::string name = command_.front().empty() ? "''" : printable(command_.front());
  if (fault_ == Fault::refused) {
    return {status_not_executable, fmt::format("{}: {}", name, error_text(error_))};
  }
  if (fault_ == Fault::no_interpreter) {
    return {status_missing,
            fmt::format("{}: its interpreter or loader is missing; if it is a script, check its "
                        "#! line, and that its lines do not end in CRLF",
                        name)};
  }
  std::string cause = is_path(name) ? error_text(ENOENT) : "command not found";
  if (fault_ == Fault::not_on_path) {
    cause += fmt::format("; for the file in this folder, write ./{}, or its interpreter before it",
                         name);
  } else if (name.starts_with("--")) {
    cause += "; locus's own flags go before the --";
  }
  return {status_missing, fmt::format("{}: {}", name, cause)};
}

void execute_in_place(std::vector<std::string> command, const Environment& environment) {
  Program program{std::move(command), environment};
  program.execute();
  throw program.failure();
}

}  // namespace locus
