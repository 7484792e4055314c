// Reads this process's ancestors, and asks launchers' own commands.
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "discover/process_list.hpp"
#include "launch/spawn.hpp"
#include "launcher/launcher.hpp"
#include "os/file_tree.hpp"
#include "os/system.hpp"

namespace locus {
namespace {

/// 0 at the top, and where the parent is outside this PID namespace.
pid_t parent_of(const FileTree& proc, pid_t pid) {
  if (pid == getpid()) return getppid();
  return parse_number<pid_t>(field(proc.read(fmt::format("{}/status", pid)).value_or(""), "PPid:"))
      .value_or(0);
}

std::optional<std::string> captured_output(const std::vector<std::string>& command,
                                           const Environment& environment) {
  Pipe pipe;
  const Descriptor nothing{checked(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null")};
  pid_t child = 0;
  try {
    child = spawn({.command = command,
                   .environment = environment,
                   .streams = {nothing.number(), pipe.writer.number(), nothing.number()}},
                  Inheritance::of_this_process())
                .pid;
  } catch (const Error&) {
    return std::nullopt;
  }
  pipe.writer.close();
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = uninterrupted([&] {
                            return read(pipe.reader.number(), block.data(), block.size());
                          })) > 0;) {
    text.append(block.data(), size);
  }
  int status = 0;
  uninterrupted([&] { return waitpid(child, &status, 0); });
  return status == 0 ? std::optional{text} : std::nullopt;
}

}  // namespace

ProcessTree ProcessTree::live(const Environment& environment) {
  auto next_ancestor = [pid = getpid()]() mutable -> std::optional<Ancestor> {
    if (access("/proc/self", F_OK) != 0) return std::nullopt;
    const FolderTree proc{"/proc", FolderTree::Kind::live};
    // The ids in a /proc of another PID namespace are other processes.
    if (proc.read_link("self") != std::to_string(getpid())) return std::nullopt;
    pid = parent_of(proc, pid);
    if (pid == 0) return std::nullopt;
    return Ancestor{pid, read_start_environment(pid)};
  };
  return {next_ancestor,
          [&environment](const auto& command) { return captured_output(command, environment); }};
}

}  // namespace locus
