#include "supervise/process_group.hpp"

#include <sys/wait.h>

#include <algorithm>

#include <fmt/format.h>

#include "core/text.hpp"
#include "os/input.hpp"

namespace locus {
namespace {

bool has_child_in(pid_t group) {
  siginfo_t state{};
  return group > 1 && waitid(P_PGID, group, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::vector<int> and_continue(int signal) {
  if (signal == SIGTSTP || signal == SIGCONT || signal == SIGKILL) return {signal};
  return {signal, SIGCONT};
}

void signal_tree(pid_t child, int signal, const ProcessFilter& is_spared) {
  for (const int each : and_continue(signal))
    each == SIGKILL ? kill_process_tree(child) : signal_process_tree(child, each, is_spared);
}

}  // namespace

Spawned ProcessGroup::start(const Supervisor& supervisor, const ProcessSpec& spec) {
  Spawned spawned = supervisor.spawn(spec);
  ranks_.emplace(spawned.pid, started_.size());
  started_.push_back(spawned.pid);
  return spawned;
}

void ProcessGroup::adopt_other_children() {
  for (const pid_t child : lists_children_ ? children_of(getpid()) : std::vector<pid_t>{}) {
    if (!ranks_.contains(child)) adopt(child);
  }
}

std::optional<std::size_t> ProcessGroup::forget(pid_t reaped) {
  orphans_.erase(reaped);
  const auto rank = ranks_.extract(reaped);
  if (!rank.empty() && !lists_children_) orphaned_groups_.insert(reaped);
  std::erase_if(orphaned_groups_, [](pid_t group) { return !has_child_in(group); });
  return rank.empty() ? std::nullopt : std::optional{rank.mapped()};
}

bool ProcessGroup::shares_group_with(pid_t process) const {
  return std::ranges::count(started_, getpgid(process)) != 0;
}

bool ProcessGroup::have_orphans_ended() const {
  return orphaned_groups_.empty() && std::ranges::all_of(orphans_, [](pid_t child) {
           siginfo_t state{};
           waitid(P_PID, child, &state, WEXITED | WNOHANG | WNOWAIT);
           return state.si_pid == child;
         });
}

std::string ProcessGroup::names_of_orphans() const {
  std::set<std::string> names;
  for (const pid_t child : orphans_)
    names.insert(quote(trim(read_if_possible(fmt::format("/proc/{}/comm", child)))));
  return names.empty() ? "processes" : join(names, ", ");
}

void ProcessGroup::pass_on(const Signalled& signalled) const {
  for (const auto& [pid, position] : ranks_) {
    if (signalled.to_group && getpgid(pid) == getpgrp()) continue;
    kill(signalled.to_group ? with_its_group(pid) : pid, signalled.signal);
  }
}

void ProcessGroup::signal_ranks(int signal, const ProcessFilter& is_spared) const {
  for (const auto& [pid, position] : ranks_) signal_tree(pid, signal, is_spared);
}

void ProcessGroup::signal_orphans(int signal, const ProcessFilter& is_spared) const {
  for (const pid_t child : orphans_) signal_tree(child, signal, is_spared);
  for (const pid_t group : orphaned_groups_) {
    for (const int each : and_continue(signal)) {
      if (has_child_in(group)) kill(-group, each);
    }
  }
}

}  // namespace locus
