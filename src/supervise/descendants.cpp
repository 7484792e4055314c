#include "supervise/descendants.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "core/text.hpp"
#include "discover/process_list.hpp"
#include "os/input.hpp"
#include "os/system.hpp"

namespace locus {
namespace {

std::optional<Process> read_process(pid_t pid, int folder, const char* stat_path) {
  const Descriptor file{openat(folder, stat_path, O_RDONLY | O_CLOEXEC)};
  std::array<char, 2048> buffer{};
  const ssize_t size = read(file.number(), buffer.data(), buffer.size());
  if (size <= 0) return std::nullopt;
  const auto stat = parse_task_stat({buffer.data(), static_cast<std::size_t>(size)});
  if (!stat) return std::nullopt;
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(stat->parent),
                 .group = static_cast<pid_t>(stat->group),
                 .start_time = stat->start_ticks,
                 .caught_signals = stat->caught_signals,
                 .ended = stat->has_ended()};
}

std::optional<Process> read_process(pid_t pid) {
  return read_process(pid, AT_FDCWD, fmt::format("/proc/{}/stat", pid).c_str());
}

}  // namespace

pid_t with_its_group(pid_t child) { return getpgid(child) == child ? -child : child; }

bool can_list_children() {
  std::array<char, 32> self{};
  return readlink("/proc/self", self.data(), self.size() - 1) > 0 &&
         parse_number<pid_t>(self.data()) == getpid() &&
         access(fmt::format("/proc/self/task/{}/children", getpid()).c_str(), R_OK) == 0;
}

// A list skips entries while their parent reaps others (proc(5)), so whoever must find all repeats.
std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread{fmt::format("/proc/{}/task", parent), gone}, end;
       thread != end; thread.increment(gone)) {
    const std::string list = read_if_possible(thread->path() / "children");
    for (const std::string_view word : words(list)) {
      if (const auto pid = parse_number<pid_t>(word)) children.push_back(*pid);
    }
  }
  return children;
}

std::vector<Process> descendants_of(pid_t root) {
  std::vector<Process> found;
  const auto add_children = [&](pid_t parent, std::uint64_t parent_start) {
    const std::size_t before = found.size();
    for (const pid_t pid : children_of(parent)) {
      const auto child = read_process(pid);
      if (child && child->parent == parent) found.push_back(*child);
    }
    // If the parent's id has a new owner meanwhile, those were a stranger's children.
    const auto still = read_process(parent);
    if (parent != root && (!still || still->start_time != parent_start)) found.resize(before);
  };
  if (can_list_children()) add_children(root, 0);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
  for (std::size_t next = 0; next < found.size(); ++next)
    add_children(found[next].pid, found[next].start_time);
  return found;
}

bool send_signal(const Process& process, int signal) {
  // The open folder keeps naming this one process, even once its id is reused.
  const Descriptor folder{
      open(fmt::format("/proc/{}", process.pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  const auto now = read_process(process.pid, folder.number(), "stat");
  if (!now || now->start_time != process.start_time) return false;
  // By number, because the headers of a build for old nodes lack it.
  constexpr long pidfd_send_signal_call = 424;
  if (syscall(pidfd_send_signal_call, folder.number(), signal, nullptr, 0) == 0) return true;
  if (errno == ESRCH) return false;
  return kill(process.pid, signal) == 0;  // before Linux 5.1, and under older seccomp profiles
}

bool has_children() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool kill_descendants() {
  const pid_t self = getpid();
  // Whatever forks during one round becomes our child when its parent dies, and falls in the next.
  while (has_children()) {
    std::vector<pid_t> dying;
    for (const Process& process : descendants_of(self)) {
      const bool ends = process.ended || send_signal(process, SIGKILL);
      if (ends && process.parent == self) dying.push_back(process.pid);
    }
    if (dying.empty()) return false;
    for (const pid_t child : dying) uninterrupted([&] { return waitpid(child, nullptr, __WALL); });
  }
  return true;
}

void signal_process_tree(pid_t child, int signal, const ProcessFilter& is_spared) {
  if (child <= 1) return;
  const std::vector<Process> below = descendants_of(child);
  const pid_t target = with_its_group(child);
  const auto spares = [&](const std::optional<Process>& process) {
    return process && is_spared(*process);
  };
  if (!is_spared || !spares(read_process(child))) kill(target, signal);
  for (const Process& process : below) {
    if (process.group != -target && (!is_spared || !spares(process))) send_signal(process, signal);
  }
}

void kill_process_tree(pid_t child) {
  // It dies last, as it holds the tree together, and must start nothing new until then.
  if (child <= 1 || kill(child, SIGSTOP) < 0) return;
  std::set<std::pair<pid_t, std::uint64_t>> seen;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const Process& process : descendants_of(child)) {
      if (!seen.emplace(process.pid, process.start_time).second) continue;
      send_signal(process, SIGKILL);
      found_more = true;
    }
  }
  kill(with_its_group(child), SIGKILL);
}

}  // namespace locus
