// When a running task has ended, failed or timed out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "locus/model/plan.hpp"
#include "supervise/process_group.hpp"
#include "tasks/task_file.hpp"

namespace locus {

/// Tells whose process it is, also once it has left the task's process group.
inline constexpr const char* task_id_variable = "LOCUS_TASK_ID";

/// The processes of the tasks that run, and the time that each has left. An attempt lasts until
/// all that it started is gone, and fails if any of that had to be ended.
class TaskAttempts {
 public:
  struct Outcome {
    std::size_t task = 0;
    std::optional<int> exit_status = 0;
    std::string failure;       ///< empty for a success
    bool interrupted = false;  ///< by the end of the run, so that it says nothing of the task
    Clock::time_point end;
  };

  explicit TaskAttempts(Supervisor& supervisor) : supervisor_{supervisor} {}

  /// A command that cannot be started fails the attempt. Throws SystemError if no
  /// command could be. A launcher is left to pass signals on by itself.
  Warnings start(std::size_t task, const std::vector<ProcessSpec>& processes,
                 std::optional<double> timeout, bool through_launcher);

  /// Fails it, because a part of it on another node has ended badly.
  void cancel(std::size_t task);
  bool has(std::size_t task) const {
    return attempts_.contains(task) || std::ranges::count(outcomes_, task, &Outcome::task) != 0;
  }
  /// For a child that is no task's.
  void ignore(pid_t child) { ignored_.insert(child); }

  void on_end(const Ended& ended);
  void pass_on(const Signalled& signalled) const;
  /// Ends them all. The second call kills.
  void interrupt(const Signalled& signalled);
  void signal_all(int signal) const;

  Clock::time_point deadline() const;
  void act_on_deadlines();

  /// Of the attempts that have ended since the last call.
  std::vector<Outcome> take_outcomes() { return std::exchange(outcomes_, {}); }
  std::size_t size() const { return attempts_.size(); }

 private:
  struct Attempt {
    Outcome outcome;
    ProcessGroup group;
    std::string id;
    std::size_t size = 0;
    double timeout = 0;
    bool through_launcher = false;
    bool asked_to_end = false;
    bool stopped_from_outside = false;
    bool lingers = false;  ///< only orphans are left
    bool orphans_asked_to_end = false;
    Clock::time_point deadline = never;
  };

  void adopt_orphans(Attempt* suspect);
  Attempt* owner_of(pid_t orphan, Attempt* suspect);
  void after_end(Attempt& attempt);
  void end_orphans(Attempt& attempt);
  void fail(Attempt& attempt, std::optional<int> exit_status, std::string failure);
  void ask_to_end(Attempt& attempt, int signal);
  void set_deadline(Attempt& attempt, Clock::time_point deadline);
  void conclude(Attempt& attempt);

  Supervisor& supervisor_;
  std::unordered_map<std::size_t, Attempt> attempts_;
  std::unordered_map<pid_t, std::size_t> task_of_;  ///< ranks and orphans
  std::set<std::pair<Clock::time_point, std::size_t>> deadlines_;
  std::vector<Outcome> outcomes_;
  std::set<pid_t> ignored_;
  bool lists_children_ = can_list_children();
  bool interrupted_ = false;
};

/// A script that ends in `&` would exit at once. It waits, and has its last command's status.
void wait_for_background_work(std::vector<std::string>& command);

/// The ranks of a task, for this node. Its own variables give way to those that belong to the plan.
std::vector<ProcessSpec> processes_of(const Task& task, const Plan& plan,
                                      const Environment& environment,
                                      const std::array<int, 3>& streams);

}  // namespace locus
