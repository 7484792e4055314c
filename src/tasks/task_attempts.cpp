#include "tasks/task_attempts.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "gpu/backend.hpp"
#include "launch/program.hpp"
#include "os/input.hpp"

namespace locus {
namespace {

constexpr int status_timed_out = 124;  // as timeout(1) has it
/// How long what a task left behind may take to end by itself, as a `> >(gzip >log)` does.
constexpr std::chrono::seconds orphan_patience{5};
constexpr std::chrono::seconds orphan_grace{2};
/// At the end of an allocation, the scheduler's signal may reach a task before it reaches us.
constexpr std::chrono::milliseconds signal_lead{300};

bool is_status_of_a_stop(int status) {
  return std::ranges::any_of(std::array{SIGHUP, SIGINT, SIGKILL, SIGTERM},
                             [&](int signal) { return status == status_for_signal(signal); });
}

bool has_succeeded(pid_t child) {
  siginfo_t state{};
  waitid(P_PID, child, &state, WEXITED | WNOHANG | WNOWAIT);
  return state.si_pid == child && state.si_code == CLD_EXITED && state.si_status == 0;
}

Clock::time_point seconds_from_now(double seconds) {
  constexpr double beyond_any_run = 1e9;
  const std::chrono::duration<double> time{std::min(seconds, beyond_any_run)};
  return Clock::now() + std::chrono::ceil<Clock::duration>(time);
}

}  // namespace

void wait_for_background_work(std::vector<std::string>& command) {
  constexpr std::array<std::string_view, 3> shells{"sh", "bash", "dash"};
  if (command.size() < 3 || command[1] != "-c" ||
      std::ranges::count(shells, split(command[0], '/').back()) == 0)
    return;
  const auto ends_in_background = [](std::string_view text) {
    return trim(text).ends_with('&') && !trim(text).ends_with("&&");
  };
  const std::string_view last_line = split(trim(command[2]), '\n').back();
  if (!ends_in_background(last_line) &&
      !ends_in_background(last_line.substr(0, last_line.find(" #"))))
    return;
  command[2] += "\nset -- $?; [ $1 != 0 ] || wait $! || set -- $?; wait; exit $1";
}

std::vector<ProcessSpec> processes_of(const Task& task, const Plan& plan,
                                      const Environment& environment,
                                      const std::array<int, 3>& streams) {
  EnvironmentChanges own = task.env;
  if (!task.directory.empty()) {
    std::error_code absent;  // entering it fails then
    own.try_emplace("PWD", std::filesystem::canonical(task.directory, absent).string());
  }
  std::vector<ProcessSpec> processes;
  for (const RankPlan& rank : plan.ranks) {
    EnvironmentChanges changes = rank.env;
    for (const auto& [name, value] : own) {
      if (!changes.contains(name) || is_users_to_choose(name)) changes[name] = value;
    }
    processes.push_back({task.command, environment.with(changes),
                         binding_of(rank, plan.enforcement), task.directory, streams, true});
  }
  return processes;
}

Warnings TaskAttempts::start(std::size_t task, const std::vector<ProcessSpec>& processes,
                             std::optional<double> timeout, bool through_launcher) {
  Attempt& attempt = attempts_[task] = {
      .outcome = {.task = task},
      .id = std::string{processes.front().environment.get(task_id_variable).value_or("")},
      .size = processes.size(),
      .timeout = timeout.value_or(0),
      .through_launcher = through_launcher};
  if (timeout) set_deadline(attempt, seconds_from_now(*timeout));
  Warnings warnings;
  try {
    for (const ProcessSpec& process : processes) {
      Spawned spawned = attempt.group.start(supervisor_, process);
      task_of_.emplace(spawned.pid, task);
      if (!spawned.warnings.empty()) warnings = std::move(spawned.warnings);
    }
  } catch (const CannotExecute& error) {
    fail(attempt, error.status(), error.what());
  } catch (const BadInput& error) {
    fail(attempt, std::nullopt, error.what());
  } catch (const SystemError&) {
    attempt.outcome.interrupted = true;
    ask_to_end(attempt, SIGTERM);
    after_end(attempt);
    throw;
  }
  after_end(attempt);
  return warnings;
}

void TaskAttempts::cancel(std::size_t task) {
  const auto attempt = attempts_.find(task);
  if (attempt != attempts_.end() && !attempt->second.asked_to_end && !attempt->second.lingers)
    fail(attempt->second, std::nullopt, "it has failed on another node");
}

void TaskAttempts::on_end(const Ended& ended) {
  if (ignored_.erase(ended.pid) != 0) return;
  const auto owner = task_of_.extract(ended.pid);
  Attempt* attempt = owner.empty() ? nullptr : &attempts_.at(owner.mapped());
  const auto rank = attempt ? attempt->group.forget(ended.pid) : std::nullopt;
  if (rank && ended.status != 0 && !attempt->asked_to_end) {
    attempt->stopped_from_outside = is_status_of_a_stop(ended.status) || attempt->through_launcher;
    fail(
        *attempt, ended.status,
        attempt->size == 1 ? ended.describe() : fmt::format("rank {} {}", *rank, ended.describe()));
  }
  if (lists_children_) adopt_orphans(attempt);
  std::vector<Attempt*> affected;
  if (attempt) affected.push_back(attempt);
  if (!lists_children_) {  // so the process may have been any task's
    for (auto& [task, other] : attempts_) {
      if (&other != attempt && other.group.has_orphans()) affected.push_back(&other);
    }
  }
  for (Attempt* each : affected) {
    each->group.forget(ended.pid);
    after_end(*each);
  }
}

void TaskAttempts::adopt_orphans(Attempt* suspect) {
  for (const pid_t child : children_of(getpid())) {
    // Another user's process could be waited for in vain.
    if (child <= 1 || task_of_.contains(child) || ignored_.contains(child) || kill(child, 0) != 0)
      continue;
    Attempt* owner = owner_of(child, suspect);
    if (!owner) continue;
    owner->group.adopt(child);
    task_of_.emplace(child, owner->outcome.task);
  }
}

/// It may come from another process than the one that has just been reaped, the `suspect`'s.
TaskAttempts::Attempt* TaskAttempts::owner_of(pid_t orphan, Attempt* suspect) {
  for (auto& [task, attempt] : attempts_) {
    if (attempt.group.shares_group_with(orphan)) return &attempt;
  }
  const std::string entries = read_if_possible(fmt::format("/proc/{}/environ", orphan));
  const std::vector<std::string_view> variables = split(entries, '\0');
  for (auto& [task, attempt] : attempts_) {
    if (std::ranges::count(variables, fmt::format("{}={}", task_id_variable, attempt.id)) != 0)
      return &attempt;
  }
  return suspect;
}

void TaskAttempts::after_end(Attempt& attempt) {
  if (!attempt.group.ranks().empty()) return;
  if (attempt.group.has_orphans()) {
    if (std::exchange(attempt.lingers, true)) return;
    if (interrupted_ && !attempt.asked_to_end) attempt.outcome.interrupted = true;
    const bool is_lost = attempt.asked_to_end || attempt.outcome.interrupted;
    set_deadline(attempt, Clock::now() + (is_lost ? last_words_time : orphan_patience));
    return;
  }
  attempt.outcome.end = Clock::now();
  if (attempt.stopped_from_outside && !interrupted_) {
    set_deadline(attempt, Clock::now() + signal_lead);
  } else {
    conclude(attempt);
  }
}

void TaskAttempts::end_orphans(Attempt& attempt) {
  set_deadline(attempt, Clock::now() + last_words_time);
  if (attempt.group.have_orphans_ended()) return;
  if (std::exchange(attempt.orphans_asked_to_end, true)) {
    attempt.group.signal_orphans(SIGKILL);
    return;
  }
  if (!std::exchange(attempt.asked_to_end, true)) {
    attempt.outcome.failure = fmt::format(
        "it left {} running, which locus ended; let the task `wait` for that work, or `kill` it",
        attempt.group.names_of_orphans());
  }
  attempt.group.signal_orphans(SIGTERM);
  set_deadline(attempt, Clock::now() + orphan_grace);
}

void TaskAttempts::pass_on(const Signalled& signalled) const {
  for (const auto& [task, attempt] : attempts_) attempt.group.pass_on(signalled);
}

void TaskAttempts::interrupt(const Signalled& signalled) {
  if (std::exchange(interrupted_, true)) {
    signal_all(SIGKILL);
    return;
  }
  // A scheduler signals the tasks too. One that handles that may exit with 0, its work not done.
  const std::vector<Process> processes = descendants_of(getpid());
  const auto may_have_handled_it = [&](pid_t pid) {
    const auto process = std::ranges::find(processes, pid, &Process::pid);
    return !signalled.to_group &&
           (process == processes.end() || process->catches(signalled.signal));
  };
  for (auto& [task, attempt] : attempts_) {
    if (attempt.asked_to_end && !attempt.stopped_from_outside) continue;  // it has failed by itself
    const auto finished = [&](const auto& rank) {
      return has_succeeded(rank.first) && !may_have_handled_it(rank.first);
    };
    if (!attempt.asked_to_end && !attempt.lingers &&
        std::ranges::all_of(attempt.group.ranks(), finished))
      continue;
    attempt.outcome.interrupted = true;
    if (attempt.asked_to_end) continue;
    ask_to_end(attempt, signalled.signal);
    if (attempt.lingers) end_orphans(attempt);
  }
}

void TaskAttempts::signal_all(int signal) const {
  for (const auto& [task, attempt] : attempts_) {
    attempt.group.signal_ranks(signal);
    attempt.group.signal_orphans(signal);
  }
}

Clock::time_point TaskAttempts::deadline() const {
  return deadlines_.empty() ? never : deadlines_.begin()->first;
}

void TaskAttempts::act_on_deadlines() {
  const Clock::time_point now = Clock::now();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    Attempt& attempt = attempts_.at(deadlines_.begin()->second);
    set_deadline(attempt, never);
    const auto succeeded = [](const auto& rank) { return has_succeeded(rank.first); };
    if (attempt.group.ranks().empty()) {
      attempt.group.has_orphans() ? end_orphans(attempt) : conclude(attempt);
    } else if (attempt.asked_to_end) {
      attempt.group.signal_ranks(SIGKILL);
    } else if (!std::ranges::all_of(attempt.group.ranks(), succeeded)) {
      fail(attempt, status_timed_out, fmt::format("timed out after {} s", attempt.timeout));
    }
  }
}

void TaskAttempts::fail(Attempt& attempt, std::optional<int> exit_status, std::string failure) {
  attempt.outcome.exit_status = exit_status;
  attempt.outcome.failure = std::move(failure);
  ask_to_end(attempt, SIGTERM);
}

void TaskAttempts::ask_to_end(Attempt& attempt, int signal) {
  attempt.asked_to_end = true;
  if (attempt.through_launcher) {
    for (const int each : {signal, SIGCONT}) attempt.group.pass_on({each, false});
  } else {
    attempt.group.signal_ranks(signal);
  }
  set_deadline(attempt, Clock::now() + usual_grace);
}

void TaskAttempts::set_deadline(Attempt& attempt, Clock::time_point deadline) {
  deadlines_.erase({attempt.deadline, attempt.outcome.task});
  attempt.deadline = deadline;
  if (deadline != never) deadlines_.emplace(deadline, attempt.outcome.task);
}

void TaskAttempts::conclude(Attempt& attempt) {
  set_deadline(attempt, never);
  outcomes_.push_back(std::move(attempt.outcome));
  attempts_.erase(outcomes_.back().task);
}

}  // namespace locus
