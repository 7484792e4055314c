#include "supervise/job.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/text.hpp"
#include "launch/program.hpp"
#include "supervise/guard.hpp"
#include "supervise/tagged_output.hpp"

namespace locus {
namespace {

constexpr int status_own_failure = 125;

/// How long the output of a job that was told to stop waits for its reader, after the grace.
constexpr std::chrono::milliseconds last_output_time{1000};

/// Runs in the supervisor.
class JobLoop {
 public:
  JobLoop(const Plan& plan, const Job& job, Supervisor& supervisor)
      : plan_{plan}, job_{job}, supervisor_{supervisor} {}

  int run() {
    start_ranks();
    while (!group_.ranks().empty() && !out_of_time()) step(kill_time_);
    let_leftovers_end();
    kill_the_rest();
    finish_output();
    // Ctrl-C is meant for the script that called us too, whatever the ranks made of it.
    if (stop_request_ && stop_request_->signal == SIGINT && stop_request_->to_group)
      return status_for_signal(SIGINT);
    return status_.value_or(0);
  }

 private:
  bool stopping() const { return kill_time_ != never; }
  bool out_of_time() const { return Clock::now() >= kill_time_; }
  void start_grace() { kill_time_ = std::min(kill_time_, Clock::now() + job_.grace); }

  void start_ranks() {
    for (const RankPlan& rank : plan_.ranks) {
      step(Clock::now());
      while (supervisor_.signal_is_near()) step(never);
      if (stopping()) {
        if (!status_) status_ = status_for_signal(stop_request_->signal);
        return;
      }
      try {
        start(rank);
      } catch (const CannotExecute& error) {
        fail(error.status(), error.what());
      } catch (const SystemError& error) {
        const std::string message = fmt::format("rank {}: {}", rank.rank, error.what());
        if (&rank == plan_.ranks.data()) throw SystemError{message};
        fail(status_own_failure, message);
      }
    }
  }

  void start(const RankPlan& rank) {
    ProcessSpec spec{.command = job_.command,
                     .environment = job_.environment.with(rank.env),
                     .binding = binding_of(rank, plan_.enforcement)};
    if (&rank != plan_.ranks.data()) spec.streams[STDIN_FILENO] = no_input_.number();
    std::vector<Descriptor> pipes;
    if (job_.tag_output) {
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        pipes.push_back(output_.add_source(stream, fmt::format("[{}] ", rank.rank)));
        spec.streams[stream] = pipes.back().number();
      }
    }
    warn(group_.start(supervisor_, spec).warnings);
  }

  void warn(const Warnings& warnings) {
    for (const std::string& line : filter_.new_lines(warnings)) supervisor_.report(line);
  }

  /// Moves output, and handles at most one event.
  void step(Clock::time_point deadline) {
    std::vector<pollfd> watched = output_.watch_list();
    const Event event = supervisor_.wait(watched, output_.can_progress() ? Clock::now() : deadline);
    const int write_error = output_.transfer(watched);
    if (const auto* ended = std::get_if<Ended>(&event)) on_end(*ended);
    if (const auto* signalled = std::get_if<Signalled>(&event)) on_signal(*signalled);
    if (write_error == EPIPE) {
      fail(status_for_signal(SIGPIPE), {});  // as quiet as any command in front of `| head`
    } else if (write_error != 0) {
      fail(status_own_failure, "cannot write the ranks' output: " + error_text(write_error));
    }
  }

  void on_end(const Ended& ended) {
    const auto rank = group_.forget(ended.pid);
    if (!rank || ended.status == 0) return;
    const bool as_asked = stop_request_ && ended.status == status_for_signal(stop_request_->signal);
    fail(ended.status,
         as_asked ? "" : fmt::format("rank {} {}", plan_.ranks[*rank].rank, ended.describe()));
  }

  void on_signal(const Signalled& signalled) {
    if (stop_request_ && (signalled.signal == SIGINT || signalled.signal == SIGTERM)) {
      kill_time_ = std::min(kill_time_, Clock::now());
      return;
    }
    group_.pass_on(signalled);
    if (!signalled.asks_to_stop() || stop_request_) return;
    stop_request_ = signalled;
    start_grace();
  }

  /// Only the first failure counts; the others are its consequences.
  void fail(int status, std::string_view message) {
    if (status_) return;
    status_ = status;
    if (!message.empty()) supervisor_.report(message);
    if (!stopping()) ask_all_to_end();
  }

  void ask_all_to_end() {
    start_grace();
    asked_all_ = true;
    group_.adopt_other_children();
    const auto is_spared = [this](const Process& process) { return is_winding_down(process); };
    group_.signal_ranks(SIGTERM, is_spared);
    group_.signal_orphans(SIGTERM, is_spared);
  }

  /// Such as a program that handles Ctrl-C, under a wrapper script that died of it.
  bool is_winding_down(const Process& process) const {
    return stop_request_ && stop_request_->to_group && process.group == getpgrp() &&
           process.catches(stop_request_->signal) && !group_.ranks().contains(process.pid);
  }

  void let_leftovers_end() {
    const Clock::time_point patience = Clock::now() + last_words_time;
    while (has_children() && !stopping() && Clock::now() < patience) step(patience);
    if (!has_children() || out_of_time()) return;
    if (!stopping()) {
      warn({warning_of("leftovers",
                       "ending the processes that the ranks left running; let the ranks `wait` for "
                       "work in the background")});
    }
    if (!asked_all_) ask_all_to_end();
    while (has_children() && !out_of_time()) step(kill_time_);
  }

  void kill_the_rest() {
    if (!group_.ranks().empty() && !status_) {
      fail(status_for_signal(SIGKILL),
           fmt::format("killed {} that had not ended", count_of(group_.ranks().size(), "rank")));
    }
    group_.signal_ranks(SIGKILL);
    group_ = {};
    if (!kill_descendants()) warn({survivors_warning()});
  }

  void finish_output() {
    output_.expect_no_more();
    kill_time_ = std::max(kill_time_, Clock::now());
    if (!stop_request_) kill_time_ = never;
    while (!output_.is_finished()) {
      const Clock::time_point deadline = stop_request_ ? kill_time_ + last_output_time : never;
      if (Clock::now() >= deadline) {
        fail(status_for_signal(stop_request_->signal), {});
        return;
      }
      step(deadline);
    }
  }

  const Plan& plan_;
  const Job& job_;
  Supervisor& supervisor_;
  Descriptor no_input_{checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")};
  TaggedOutput output_;
  ProcessGroup group_;
  WarningFilter filter_ = job_.warnings;
  std::optional<int> status_;
  std::optional<Signalled> stop_request_;
  Clock::time_point kill_time_ = never;
  bool asked_all_ = false;
};

void require_descriptors_for_tags(std::size_t ranks) {
  constexpr std::size_t for_other_uses = 32;
  const std::size_t needed = 2 * ranks + for_other_uses;
  const rlim_t allowed = Inheritance::of_this_process().open_files.rlim_max;
  if (needed <= allowed) return;
  throw Unsatisfiable{fmt::format(
      "tagging the output of {} takes {} open files, but the limit is {}; raise `ulimit -Hn` or "
      "leave out --tag-output",
      count_of(ranks, "rank"), needed, allowed)};
}

}  // namespace

int run_job(const Plan& plan, const Job& job) {
  if (job.tag_output) require_descriptors_for_tags(plan.ranks.size());
  return run_guarded([&](Supervisor& supervisor) { return JobLoop{plan, job, supervisor}.run(); },
                     [&](std::string_view text) {
                       if (job.report) job.report(text);
                     });
}

}  // namespace locus
