#include "tasks/workers.hpp"

#include <sys/epoll.h>

#include <fmt/format.h>

#include "core/text.hpp"
#include "core/warnings.hpp"

namespace locus {
namespace {

using MessageKind = WorkerMessage::Kind;

/// A worker that has been cut off has surely ended its tasks by then.
constexpr auto cut_off_time = workers_patience + usual_grace + beat_interval;
constexpr std::chrono::seconds longest_silence{60};

}  // namespace

Workers::Workers(SiteLauncher& site, Supervisor& supervisor, TaskAttempts& attempts,
                 TaskConsole& console)
    : site_{site},
      supervisor_{supervisor},
      attempts_{attempts},
      console_{console},
      events_{site.has_other_nodes() ? checked(epoll_create1(EPOLL_CLOEXEC), "watch workers")
                                     : -1} {}

Workers::Worker& Workers::worker_on(const std::string& host) {
  if (const auto known = workers_.find(host); known != workers_.end()) return known->second;
  SiteCommand launch = site_.command_for_worker(host);
  Pipe to;
  Pipe from;
  // Apart from the terminal's signals, which the worker is told of in turn.
  const pid_t launcher =
      supervisor_
          .spawn({.command = std::move(launch.command),
                  .environment = std::move(launch.environment),
                  .streams = {to.reader.number(), from.writer.number(), STDERR_FILENO},
                  .is_isolated = true})
          .pid;
  attempts_.ignore(launcher);
  for (const Descriptor* end : {&to.writer, &from.reader})
    fcntl(end->number(), F_SETFL, O_NONBLOCK);
  Worker& worker = workers_
                       .emplace(host, Worker{host, std::move(launch.folder), std::move(to.writer),
                                             std::move(from.reader)})
                       .first->second;
  worker.outbox = Outbox{worker.input.number()};
  worker_of_[worker.launcher = launcher] = &worker;
  epoll_event event{EPOLLIN, {&worker}};
  checked(epoll_ctl(events_.number(), EPOLL_CTL_ADD, worker.output.number(), &event),
          "watch a worker");
  return worker;
}

void Workers::start(std::size_t key, const Task& task, const Plan& plan,
                    const OutputPaths& streams) {
  Remote remote{.outcome = {.task = key}};
  for (const RankPlan& rank : plan.ranks) {
    if (remote.parts.empty() || remote.parts.back()->host != rank.host)
      remote.parts.push_back(&worker_on(rank.host));
  }
  for (Worker* worker : remote.parts) {
    Plan own = plan;
    for (RankPlan& rank : own.ranks)
      rank.host = rank.host == worker->host ? "localhost" : "elsewhere";
    worker->tasks.insert(key);
    send(*worker, {MessageKind::start,
                   {std::to_string(key), task.timeout ? fmt::format("{}", *task.timeout) : "",
                    streams[0], streams[1], pack_task(task, std::move(own))}});
  }
  tasks_.emplace(key, std::move(remote));
}

void Workers::send(Worker& worker, const WorkerMessage& message) {
  if (!worker.input.is_open()) return;
  worker.outbox.add(message.to_line());
  worker.outbox.send();
  if (worker.outbox.size() != 0) with_unsent_.insert(&worker);
}

Clock::time_point Workers::deadline() const {
  constexpr std::chrono::milliseconds pipe_pause{5};
  if (!with_unsent_.empty()) return Clock::now() + pipe_pause;
  return workers_.empty() ? never : beat_time_;
}

void Workers::flush() {
  std::erase_if(with_unsent_, [](Worker* worker) {
    if (worker->input.is_open()) worker->outbox.send();
    return !worker->input.is_open() || worker->outbox.size() == 0;
  });
}

void Workers::signal_all(int signal) {
  is_stopping_ |= signal != SIGTSTP && signal != SIGCONT && Signalled{signal, false}.asks_to_stop();
  for (auto& [host, worker] : workers_) {
    send(worker, {MessageKind::signal, {std::to_string(signal)}});
    if (worker.heard) worker.heard = Clock::now();
    // Its launcher may wait for ever, as for a node that is down.
    if (is_stopping_)
      worker.gone_by = std::min(worker.gone_by, Clock::now() + usual_grace + beat_interval);
  }
}

Workers::News Workers::step(bool is_readable, bool is_listening) {
  std::array<epoll_event, 64> events{};
  const int count = is_readable ? epoll_wait(events_.number(), events.data(), events.size(), 0) : 0;
  for (int index = 0; index < count; ++index)
    listen_to(*static_cast<Worker*>(events.at(index).data.ptr));
  flush();
  if (Clock::now() >= beat_time_) beat(is_listening);
  return std::exchange(news_, {});
}

bool Workers::listen_to(Worker& worker) {
  const auto take = [&](const WorkerMessage& message) { hear(worker, message); };
  const auto pass_on = [&](std::string_view line) {
    console_.print_aside(fmt::format("{}\n", line));
  };
  if (worker.output.is_open() && worker.reader.read(worker.output.number(), take, pass_on))
    return true;
  worker.output.close();
  return false;
}

void Workers::hear(Worker& worker, const WorkerMessage& message) {
  worker.heard = Clock::now();
  worker.folder.reset();
  const std::string_view text = message.field(0);
  if (message.kind == MessageKind::output) console_.print(text);
  if (message.kind == MessageKind::warning)
    news_.warnings.emplace_back(std::string{text}, std::string{message.field(1)});
  if (message.kind == MessageKind::fault && !news_.fault)
    news_.fault = fmt::format("on {}, {}", worker.host, text);
  if (message.kind != MessageKind::ended) return;
  const bool interrupted = !message.field(3).empty();
  if (interrupted && !news_.fault) lose(worker, "was told to stop");
  end_part(worker,
           {parse_number<std::size_t>(text).value_or(0), parse_number<int>(message.field(1)),
            std::string{message.field(2)}, interrupted});
}

/// The first part that does not succeed decides, and ends the others.
void Workers::end_part(Worker& worker, TaskAttempts::Outcome outcome) {
  const std::size_t key = outcome.task;
  if (worker.tasks.erase(key) == 0) return;
  Remote& remote = tasks_.at(key);
  std::erase(remote.parts, &worker);
  const auto is_success = [](const TaskAttempts::Outcome& one) {
    return one.failure.empty() && !one.interrupted;
  };
  if (is_success(remote.outcome) && !is_success(outcome)) {
    remote.outcome = std::move(outcome);
    for (Worker* other : remote.parts) send(*other, {MessageKind::cancel, {std::to_string(key)}});
  }
  if (!remote.parts.empty()) return;
  remote.outcome.end = Clock::now();
  news_.outcomes.push_back(std::move(remote.outcome));
  tasks_.erase(key);
}

void Workers::lose(Worker& worker, std::string_view cause) {
  if (std::exchange(worker.is_lost, true) || is_stopping_) return;
  news_.lost_hosts.push_back(worker.host);
  warn(news_.warnings, "node-lost",
       "the worker on {} {}, so its tasks are queued again, and that node gets no more",
       worker.host, cause);
}

void Workers::give_up(Worker& worker) {
  worker.input.close();
  worker.output.close();
  worker.gone_by = never;
  while (!worker.tasks.empty())
    end_part(worker, {.task = *worker.tasks.begin(), .interrupted = true});
}

void Workers::on_end(const Ended& ended) {
  const auto entry = worker_of_.extract(ended.pid);
  if (!entry) return;
  Worker& worker = *entry.mapped();
  worker.launcher = 0;
  for (pollfd rest{worker.output.number(), POLLIN, 0};
       poll(&rest, 1, 0) > 0 && listen_to(worker);) {
  }
  lose(worker, fmt::format("is gone (its launcher {})", ended.describe()));
  worker.input.close();
  // A launcher that was killed may have left the worker running.
  if (ended.signal == 0 || is_stopping_) {
    give_up(worker);
  } else {
    worker.gone_by = std::min(worker.gone_by, Clock::now() + cut_off_time);
  }
}

void Workers::beat(bool is_listening) {
  const Clock::time_point now = Clock::now();
  beat_time_ = now + beat_interval;
  for (auto& [host, worker] : workers_) {
    if (worker.heard && !is_listening) worker.heard = now;
    if (worker.input.is_open() && now > worker.heard.value_or(now) + longest_silence) {
      lose(worker, "does not answer");
      worker.input.close();
      if (worker.launcher != 0) kill(worker.launcher, SIGTERM);
      worker.gone_by = now + cut_off_time;
    }
    if (now >= worker.gone_by) give_up(worker);
    send(worker, {MessageKind::beat});
  }
}

}  // namespace locus
