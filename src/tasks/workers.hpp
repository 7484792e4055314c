// The run's side of its workers: one on each node, started when that node gets its first task.
#pragma once

#include <map>
#include <set>

#include "tasks/site_launcher.hpp"
#include "tasks/task_attempts.hpp"
#include "tasks/task_console.hpp"
#include "tasks/worker_messages.hpp"

namespace locus {

class Workers {
 public:
  /// What has happened since the last call of step().
  struct News {
    /// An interrupted one is of a lost node, unless the run is stopping.
    std::vector<TaskAttempts::Outcome> outcomes;
    std::vector<std::string> lost_hosts;
    Warnings warnings;
    std::optional<std::string> fault;
  };

  Workers(SiteLauncher& site, Supervisor& supervisor, TaskAttempts& attempts, TaskConsole& console);

  /// `streams` are as a `start` message has them. Throws Error if no launcher can be started.
  void start(std::size_t key, const Task& task, const Plan& plan, const OutputPaths& streams);

  /// It passes over a process that was no worker's launcher.
  void on_end(const Ended& ended);
  void signal_all(int signal);

  /// Readable when step() has work.
  int descriptor() const { return events_.number(); }
  Clock::time_point deadline() const;
  /// While the run cannot take their output, it does not listen.
  News step(bool is_readable, bool is_listening);

  std::size_t size() const { return tasks_.size(); }
  bool has_launchers() const { return !worker_of_.empty(); }

 private:
  struct Worker {
    std::string host;
    std::optional<TaskFolder> folder;  ///< its launcher needs it only to start
    Descriptor input;
    Descriptor output;
    Outbox outbox{-1};
    MessageReader reader;
    std::set<std::size_t> tasks;
    pid_t launcher = 0;
    std::optional<Clock::time_point> heard;  ///< a launcher may take long to start
    Clock::time_point gone_by = never;       ///< its tasks, if it cannot tell
    bool is_lost = false;
  };
  struct Remote {
    TaskAttempts::Outcome outcome;
    std::vector<Worker*> parts;  ///< those that still run
  };

  Worker& worker_on(const std::string& host);
  void send(Worker& worker, const WorkerMessage& message);
  void flush();
  bool listen_to(Worker& worker);
  void hear(Worker& worker, const WorkerMessage& message);
  void end_part(Worker& worker, TaskAttempts::Outcome outcome);
  void lose(Worker& worker, std::string_view cause);
  void give_up(Worker& worker);
  void beat(bool is_listening);

  SiteLauncher& site_;
  Supervisor& supervisor_;
  TaskAttempts& attempts_;
  TaskConsole& console_;
  Descriptor events_;
  std::map<std::string, Worker> workers_;
  std::unordered_map<pid_t, Worker*> worker_of_;
  std::unordered_map<std::size_t, Remote> tasks_;
  std::set<Worker*> with_unsent_;
  Clock::time_point beat_time_ = Clock::now();
  News news_;
  bool is_stopping_ = false;
};

}  // namespace locus
