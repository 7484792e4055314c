#include "tasks/task_run.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "core/text.hpp"
#include "place/task_queue.hpp"
#include "supervise/descendants.hpp"
#include "supervise/guard.hpp"
#include "supervise/run_faults.hpp"
#include "supervise/suspension.hpp"
#include "tasks/journal.hpp"
#include "tasks/task_attempts.hpp"
#include "tasks/task_console.hpp"
#include "tasks/task_ids.hpp"
#include "tasks/task_lines.hpp"
#include "tasks/task_streams.hpp"
#include "tasks/time_limit.hpp"
#include "tasks/workers.hpp"

namespace locus {
namespace {

constexpr std::chrono::milliseconds redraw_interval{200};
/// How long the results of a run that was told to stop wait for their reader.
constexpr std::chrono::seconds last_results_time{1};
/// Past these, a pipe is not read on and no task starts, so that memory stays bounded.
constexpr std::size_t most_piped_tasks = 100'000;
constexpr std::size_t most_unread_bytes = std::size_t{1} << 20U;

/// Runs in the supervisor.
class TaskLoop {
 public:
  TaskLoop(TaskInput& input, TaskPool& pool, SiteLauncher& site, const TaskRun& run,
           Journal* journal, TaskOutputs& outputs, TaskOrder& order, Supervisor& supervisor)
      : input_{input},
        pool_{&pool},
        site_{site},
        run_{run},
        journal_{journal},
        outputs_{outputs},
        order_{order},
        supervisor_{supervisor} {}

  int run() {
    // A write past `ulimit -f` then fails like one to a full disk.
    const sigset_t file_too_large = only_signal(SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &file_too_large, nullptr);
    if (journal_ && journal_->damaged_records() != 0) {
      warn_once({warning_of("journal-damaged", "the journal has {}, whose tasks run again",
                            count_of(journal_->damaged_records(), "damaged record"))});
    }
    if (journal_) journal_->repair();

    // The signal may be what has ended the input.
    while (!started_.empty() || (!status_ && has_work()) || supervisor_.signal_is_near()) step();
    dismiss_workers();
    with_journal([&] { journal_->sync(); });
    if (!kill_descendants()) warn_once({survivors_warning()});
    sum_up();
    return status_.value_or(tally_.exit_status());
  }

 private:
  /// Of a task that waits for another attempt.
  struct Tried {
    unsigned attempts = 0;
    OutputPaths output;
  };
  struct Started {
    Task task;
    TaskId id;
    unsigned attempts;
    Allocation allocation;
    Clock::time_point start = Clock::now();
    Plan plan;
    TaskStreams streams;
    std::optional<SiteCommand> launch;
    bool is_under_way = false;  ///< so its outcome will come
    bool is_refused = false;    ///< by what surrounds the task, so a later run tries it again
  };

  /// The followers of a task that is left for a later run are no work.
  bool is_drained() const {
    return started_.empty() && queue_->empty() && too_large_.empty() && order_.is_settled();
  }
  bool has_work() const { return !is_drained() || input_.descriptor() >= 0; }

  double seconds_at(Clock::time_point time) const {
    return std::chrono::duration<double>{time - begin_}.count();
  }
  /// On the axis that goes on from the journal's last record.
  double stamp(Clock::time_point time) const {
    return std::round((seconds_at(time) + (journal_ ? journal_->last_end() : 0)) * 1e6) / 1e6;
  }

  TaskId recorded_id(const TaskId& id) const { return journal_ ? journal_->recorded_id(id) : id; }

  void admit(const Task& task, std::string_view line) {
    const TaskId own_id = ids_.next(task_digest(task));
    if (journal_ && journal_->began_as_version_1()) {
      const Task respelt = input_.reader().read_again(line, task.number, NumberSpelling::shortest);
      with_journal(
          [&] { journal_->claim(own_id, version_1_ids_.next(version_1_digest(respelt))); });
    }
    const TaskId id = recorded_id(own_id);
    if (!input_.is_file()) order_.declare_next(task.name, task.is_named, task.after);
    ++tally_.total;
    const std::optional<TaskStatus> earlier = journal_ ? journal_->status_of(id) : std::nullopt;
    if (earlier == TaskStatus::done || (earlier == TaskStatus::failed && !run_.retry_failed)) {
      ++tally_.earlier;
      ++(earlier == TaskStatus::done ? tally_.done : tally_.failed);
      order_.finish(task.name, earlier == TaskStatus::done);
    } else if (const std::size_t key = lines_.add(line, task.number, own_id.copy);
               task.after.empty()) {
      enqueue(key, task);
    } else {
      order_.hold(key, task.after);
    }
  }

  Task task_of(std::size_t key) const {
    return input_.reader().read_again(lines_[key].text.get(), lines_[key].number);
  }
  TaskId id_of(std::size_t key, const Task& task) const {
    return recorded_id({task_digest(task), lines_[key].copy});
  }

  void enqueue(std::size_t key, const Task& task) {
    more_may_fit_ = true;
    if (auto reason = pool_->allocator().rejection_of(task.request); !reason) {
      queue_->push(key, task.request, task.priority, task.duration);
    } else if (may_widen_ && run_.fits_if_widened(task.request)) {
      too_large_.push_back(key);
    } else {
      reject(key, std::move(*reason));
    }
  }

  void reject(std::size_t key, std::string reason) {
    const Task task = task_of(key);
    const double now = stamp(Clock::now());
    record({task.name, id_of(key, task), TaskStatus::rejected, now, now, std::nullopt, 0,
            std::move(reason)});
    tried_.erase(key);
    lines_.erase(key);
  }

  void settle_order() {
    order_.settle([this](std::size_t key, std::string obstacle) {
      obstacle.empty() ? enqueue(key, task_of(key)) : reject(key, std::move(obstacle));
    });
  }

  /// A file is read to its end first, since its last task may have the highest priority.
  bool may_start() const {
    return more_may_fit_ && !status_ && !supervisor_.signal_is_near() &&
           console_.backlog() < most_unread_bytes && (!input_.is_file() || input_.descriptor() < 0);
  }

  /// Handles one event. Ends go ahead of starts, so that a kill finds few of them unrecorded.
  void step() {
    std::vector<pollfd> watched = console_.watch_list();
    const bool wants_input =
        !status_ && (input_.is_file() || lines_.size() < most_piped_tasks || is_drained()) &&
        console_.backlog() < most_unread_bytes;
    const bool is_listening = console_.backlog() < most_unread_bytes || interrupted_;
    const std::size_t of_workers = watched.size();
    watched.push_back({is_listening ? workers_.descriptor() : -1, POLLIN, 0});
    watched.push_back({suspension_.descriptor(), POLLIN, 0});
    watched.push_back({wants_input ? input_.descriptor() : -1, POLLIN, 0});
    const Clock::time_point sync_time = journal_ ? journal_->sync_time() : never;
    const Event event =
        supervisor_.wait(watched, may_start() ? begin_
                                              : std::min({attempts_.deadline(), workers_.deadline(),
                                                          sync_time, redraw_time_}));

    if (const auto* ended = std::get_if<Ended>(&event)) {
      workers_.on_end(*ended);
      attempts_.on_end(*ended);
    }
    if (const auto* signalled = std::get_if<Signalled>(&event)) on_signal(*signalled);
    attempts_.act_on_deadlines();
    if (watched.back().revents != 0 && !status_) read_input();
    hear(workers_.step(watched[of_workers].revents != 0, is_listening));
    settle_order();
    if (event.index() == 0 && may_start()) start_one();
    for (const TaskAttempts::Outcome& outcome : attempts_.take_outcomes()) on_outcome(outcome);
    settle_order();
    if (Clock::now() >= sync_time) with_journal([&] { journal_->sync(); });
    if (Clock::now() >= redraw_time_) {
      console_.show_bar(run_.progress(current_tally()));
      redraw_time_ = Clock::now() + redraw_interval;
    }
    send_output();
    if (watched[watched.size() - 2].revents != 0) {
      attempts_.signal_all(SIGTSTP);
      workers_.signal_all(SIGTSTP);
      suspension_.obey();
      attempts_.signal_all(SIGCONT);
      workers_.signal_all(SIGCONT);
    }
  }

  void hear(const Workers::News& news) {
    warn_once(news.warnings);
    if (news.fault) stop_for(1, *news.fault);
    for (const std::string& host : news.lost_hosts) {
      pool_->allocator().retire(std::ranges::find(pool_->hosts(), host) - pool_->hosts().begin());
      if (++lost_hosts_ == pool_->hosts().size()) stop_for(1, "no node has a worker any more");
    }
    // Some may not fit on the other nodes.
    if (!news.lost_hosts.empty() && !status_) {
      for (const std::size_t key : queue_->take_all()) enqueue(key, task_of(key));
    }
    for (const TaskAttempts::Outcome& outcome : news.outcomes) on_outcome(outcome);
  }

  /// A step that ends by itself leaves no complaint in the job's log.
  void dismiss_workers() {
    workers_.signal_all(SIGTERM);
    for (const auto end = Clock::now() + usual_grace;
         workers_.has_launchers() && Clock::now() < end;) {
      std::vector<pollfd> watched{{workers_.descriptor(), POLLIN, 0}};
      const Event event = supervisor_.wait(watched, end);
      if (const auto* ended = std::get_if<Ended>(&event)) workers_.on_end(*ended);
      if (const auto* signalled = std::get_if<Signalled>(&event)) {
        on_signal(*signalled);
        return;
      }
      workers_.step(watched.front().revents != 0, true);
    }
  }

  void read_input() {
    try {
      input_.read_some([this](Task&& task, std::string_view line) { admit(task, line); });
    } catch (const BadInput& error) {
      console_.report(error.what());
      status_ = 2;
    }
  }

  void widen() {
    Warnings warnings;
    pool_ = &run_.widen(warnings, variables_);
    warn_once(warnings);
    may_widen_ = false;
    queue_ = std::make_unique<TaskQueue>(pool_->allocator());
    tally_.cores = pool_->allocator().total_cores();
    tally_.gpus = pool_->allocator().total_gpus();
    for (const std::size_t key : std::exchange(too_large_, {})) enqueue(key, task_of(key));
  }

  void start_one() {
    if (!too_large_.empty() && started_.empty() && queue_->empty()) widen();
    std::optional<TaskQueue::Start> booking = queue_->pop(seconds_at(Clock::now()));
    more_may_fit_ = booking.has_value();
    if (!booking) return;
    const std::size_t key = booking->task;
    Task task = task_of(key);
    if (!time_limit_.allows(task)) {
      leave_for_later(key, std::move(booking->allocation));
      return;
    }
    const TaskId id = id_of(key, task);
    Tried tried{.output = journal_ ? journal_->output_of(id) : OutputPaths{}};
    if (auto earlier = tried_.extract(key)) tried = std::move(earlier.mapped());
    Started& started = started_
                           .emplace(key, Started{std::move(task), id, tried.attempts + 1,
                                                 std::move(booking->allocation)})
                           .first->second;
    try {
      start(key, started, tried.output);
    } catch (const SystemError& error) {
      stop_for(1, error.what());
    } catch (const Error& error) {
      started.is_refused = dynamic_cast<const Unsatisfiable*>(&error) != nullptr;
      on_outcome({key, std::nullopt, error.what(), false, Clock::now()});
      return;
    }
    if (!started.is_under_way) on_outcome({.task = key, .interrupted = true, .end = Clock::now()});
  }

  void start(std::size_t key, Started& started, const OutputPaths& earlier_output) {
    Task& task = started.task;
    started.plan = pool_->plan_of(started.allocation, task.name, task.env);
    warn_once(started.plan.warnings);
    started.streams = outputs_.open(task, earlier_output);
    if (journal_ && started.streams.has_new_logs) {
      const double now = stamp(started.start);
      journal_->append(result_line({.name = task.name,
                                    .id = started.id,
                                    .status = TaskStatus::running,
                                    .start = now,
                                    .end = now,
                                    .attempts = started.attempts,
                                    .output = started.streams.paths}));
    }
    if (stop_if_output_is_lost(started, false)) return;
    wait_for_background_work(task.command);
    task.env[task_id_variable] = started.id.to_string();
    task.env.insert(variables_.begin(), variables_.end());
    if (site_.has_other_nodes() && !task.uses_mpi) {
      workers_.start(key, task, started.plan, started.streams.names_for_worker(usual_output()));
      started.streams.files = {};  // the worker opens them anew
      started.is_under_way = true;
      return;
    }
    const std::vector<ProcessSpec> processes = processes_for(started);
    started.is_under_way = true;
    warn_once(attempts_.start(key, processes, task.timeout, started.launch.has_value()));
  }

  void leave_for_later(std::size_t key, Allocation&& allocation) {
    queue_->release(std::move(allocation));
    tried_.erase(key);
    lines_.erase(key);
    if (std::exchange(has_left_some_, true)) return;
    console_.report(
        fmt::format("the allocation ends before some tasks would, so they are not started{}",
                    journal_ ? "; the same command goes on with them" : ""));
  }

  int usual_output() const { return run_.json ? STDERR_FILENO : STDOUT_FILENO; }

  std::vector<ProcessSpec> processes_for(Started& started) {
    const auto [out, err] = started.streams.descriptors(usual_output());
    const std::array streams{no_input_.number(), out, err};
    if (!started.task.uses_mpi)
      return processes_of(started.task, started.plan, run_.environment, streams);
    const SiteCommand& launch =
        started.launch.emplace(site_.command_for(started.task, started.plan));
    return {{launch.command,
             launch.environment.with({{task_id_variable, started.id.to_string()}}),
             {},
             {},
             streams,
             true}};
  }

  bool stop_if_output_is_lost(const Started& started, bool failed) {
    for (const std::size_t index : {0, 1}) {
      const int stream = started.streams.descriptors(usual_output()).at(index);
      const int error = output_error(stream, failed);
      if (error == 0) continue;
      std::string name = started.streams.paths.at(index);
      if (name.empty()) name = stream == STDOUT_FILENO ? "standard output" : "standard error";
      stop_for(error == EPIPE ? status_for_signal(SIGPIPE) : 1, describe_output_error(name, error));
      return true;
    }
    return false;
  }

  void on_outcome(const TaskAttempts::Outcome& outcome) {
    Started started = std::move(started_.extract(outcome.task).mapped());
    tally_.book(started.allocation.request(), seconds_at(outcome.end) - seconds_at(started.start));
    queue_->release(std::move(started.allocation));
    more_may_fit_ = true;
    const bool failed = !outcome.failure.empty();
    if (outcome.interrupted && !interrupted_) {  // its node is lost
      tried_[outcome.task] = {started.attempts - 1, started.streams.paths};
      enqueue(outcome.task, started.task);
      return;
    }
    if (outcome.interrupted || stop_if_output_is_lost(started, failed)) return;
    if (failed && !shortage_)
      shortage_ = shortage_behind_failure(started.task.directory, outcome.exit_status.has_value());
    if (failed && shortage_) {
      stop_for(1, *shortage_);
      return;
    }
    if (failed && started.attempts <= started.task.retries) {
      tried_[outcome.task] = {started.attempts, started.streams.paths};
      enqueue(outcome.task, started.task);
      return;
    }
    TaskResult result{std::move(started.task.name),
                      started.id,
                      failed ? TaskStatus::failed : TaskStatus::done,
                      stamp(started.start),
                      stamp(outcome.end),
                      outcome.exit_status,
                      started.attempts,
                      outcome.failure,
                      std::move(started.plan.ranks),
                      std::move(started.streams.paths)};
    if (failed && started.launch && !started.launch->folder.was_entered()) {
      started.is_refused = true;
      result.reason =
          fmt::format("{} did not start it: {}", started.launch->command.front(), result.reason);
    }
    if (started.is_refused) result.status = TaskStatus::rejected;
    record(result);
    lines_.erase(outcome.task);
  }

  void record(const TaskResult& result) {
    const std::string line = journal_ || run_.json ? result_line(result) : "";
    with_journal([&] { journal_->append(line); });
    if (run_.json) console_.print(line);
    order_.finish(result.name, result.status == TaskStatus::done);
    if (result.status == TaskStatus::done) {
      ++tally_.done;
      return;
    }
    ++(result.status == TaskStatus::failed ? tally_.failed : tally_.rejected);
    if (!run_.json) console_.report(describe_failure(result));
  }

  template <class Write>
  void with_journal(Write write) {
    try {
      if (journal_) write();
    } catch (const SystemError& error) {
      abort(1, error.what());
    }
  }

  void warn_once(const Warnings& warnings) {
    for (const std::string& line : filter_.new_lines(warnings)) console_.report(line);
  }

  void send_output() {
    console_.send();
    const int error = console_.output_error();
    if (error == EPIPE) {
      if (has_work())
        stop_for(status_for_signal(SIGPIPE), describe_output_error("standard output", error));
      abort(status_for_signal(SIGPIPE), {});
    }
    if (error != 0) abort(1, "cannot write the results: " + error_text(error));
  }

  void on_signal(const Signalled& signalled) {
    workers_.signal_all(signalled.signal);
    if (!signalled.asks_to_stop()) {
      attempts_.pass_on(signalled);
      return;
    }
    signalled_ = true;
    if (!std::exchange(interrupted_, true) || signalled.signal == SIGINT)
      status_ = status_for_signal(signalled.signal);
    attempts_.interrupt(signalled);
  }

  /// For a fault that no task is to blame for.
  void stop_for(int status, std::string_view cause) {
    abort(status, fmt::format("{}. The run stops, and {}", cause,
                              journal_ ? "the same command goes on with the unfinished tasks"
                                       : "leaves tasks unfinished"));
  }

  /// Only the first cause counts.
  void abort(int status, std::string_view message) {
    if (std::exchange(interrupted_, true)) return;
    status_ = status;
    if (!message.empty()) console_.report(message);
    attempts_.interrupt({SIGTERM, false});
    workers_.signal_all(SIGTERM);
  }

  const TaskTally& current_tally() {
    tally_.running = started_.size();
    tally_.seconds = seconds_at(Clock::now());
    return tally_;
  }

  void sum_up() {
    console_.hide_bar();
    const std::string summary = run_.summary(current_tally());
    if (!run_.json) console_.print(summary);
    if (run_.json && console_.output_error() != EPIPE) console_.print_aside(summary);
    const Clock::time_point patience = Clock::now() + last_results_time;
    for (send_output(); console_.backlog() != 0; send_output()) {
      if (signalled_ && Clock::now() >= patience) return;
      std::vector<pollfd> watched = console_.watch_list();
      const Event event = supervisor_.wait(watched, signalled_ ? patience : never);
      if (const auto* signalled = std::get_if<Signalled>(&event)) on_signal(*signalled);
    }
  }

  TaskInput& input_;
  TaskPool* pool_;
  SiteLauncher& site_;
  const TaskRun& run_;
  Journal* journal_;
  TaskOutputs& outputs_;
  TaskOrder& order_;
  Supervisor& supervisor_;
  Descriptor no_input_{checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")};
  std::unique_ptr<TaskQueue> queue_ = std::make_unique<TaskQueue>(pool_->allocator());
  std::vector<std::size_t> too_large_;  ///< for what is free
  bool may_widen_ = run_.widen != nullptr;
  EnvironmentChanges variables_ = run_.variables;
  TaskAttempts attempts_{supervisor_};
  TaskConsole console_;
  Workers workers_{site_, supervisor_, attempts_, console_};
  TimeLimit time_limit_{site_};
  std::size_t lost_hosts_ = 0;
  Suspension suspension_;
  TaskIds ids_;
  TaskIds version_1_ids_;
  TaskTally tally_{.cores = pool_->allocator().total_cores(),
                   .gpus = pool_->allocator().total_gpus()};
  TaskLines lines_;  ///< its keys serve the queue, the attempts and the next two
  std::unordered_map<std::size_t, Tried> tried_;
  std::unordered_map<std::size_t, Started> started_;
  WarningFilter filter_ = run_.warnings;
  Clock::time_point begin_ = Clock::now();
  Clock::time_point redraw_time_ = run_.progress ? begin_ : never;
  std::optional<int> status_;  ///< once it is set, nothing more starts
  bool more_may_fit_ = false;
  bool interrupted_ = false;
  bool signalled_ = false;
  std::optional<std::string> shortage_;  ///< it may explain the failures that follow too
  bool has_left_some_ = false;
};

}  // namespace

int run_tasks(TaskInput& input, TaskPool& pool, SiteLauncher& site, const TaskRun& run) {
  TaskOrder order = input.is_file() ? input.check() : TaskOrder{};
  if (run.journal &&
      (is_same_file(*run.journal, STDOUT_FILENO) || is_same_file(*run.journal, STDERR_FILENO)))
    throw BadInput{
        fmt::format("{}: the journal is also the run's output; give --journal another name",
                    printable(*run.journal))};
  TaskOutputs outputs{run.output_folder};
  const auto journal = run.journal ? std::make_unique<Journal>(*run.journal) : nullptr;
  if (journal) outputs.protect(journal->descriptor(), "journal");
  outputs.protect(input.descriptor(), "task file");
  return run_guarded(
      [&](Supervisor& supervisor) {
        return TaskLoop{input, pool, site, run, journal.get(), outputs, order, supervisor}.run();
      },
      run.report);
}

}  // namespace locus
