#include "compare/timed_run.hpp"

#include <algorithm>

#include "compare/reach.hpp"

namespace locus {
namespace {

class TimedRun {
 public:
  TimedRun(Supervisor& supervisor, RunSetup setup, const ReceiptSocket& socket, Receipts& receipts)
      : supervisor_{supervisor},
        setup_{std::move(setup)},
        socket_{socket},
        receipts_{receipts},
        output_{setup_.metric, receipts} {}

  RunResult run() && {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      setup_.process.streams.at(stream) = output_.writer(stream);
    start_ = Clock::now();
    group_.start(supervisor_, setup_.process);
    output_.close_writers();
    wait_for_command();
    const std::optional<Ended> in_time = result_.end;
    end_the_rest();
    result_.end = in_time;
    output_.finish();
    socket_.read_into(receipts_);
    result_.match = output_.match();
    result_.last_lines = output_.last_lines();
    return std::move(result_);
  }

 private:
  void wait_for_command() {
    constexpr Seconds year{3e7};  // far more would overflow the clock
    const Clock::time_point deadline = setup_.limit
                                           ? start_ + std::chrono::duration_cast<Clock::duration>(
                                                          std::min(Seconds{*setup_.limit}, year))
                                           : never;
    while (!result_.end && result_.stop_signal == 0 && Clock::now() < deadline)
      step(std::min(deadline, look_for_sockets()));
  }

  /// Returns when to look again: ever more seldom, since looking takes time from the job.
  Clock::time_point look_for_sockets() {
    if (!setup_.looks_for_sockets || receipts_.has_any || result_.had_socket) return never;
    if (const Clock::time_point now = Clock::now(); now >= next_look_) {
      result_.had_socket = has_descendant_with_socket();
      next_look_ =
          now + std::clamp<Clock::duration>((now - start_) / 8, std::chrono::milliseconds{2},
                                            std::chrono::milliseconds{250});
    }
    return next_look_;
  }

  /// A launcher needs the grace to end its ranks on other nodes.
  void end_the_rest() {
    if (result_.end) wait_for_children(last_words_time);
    if (has_children()) {
      group_.adopt_other_children();
      group_.signal_ranks(SIGTERM);
      group_.signal_orphans(SIGTERM);
      wait_for_children(usual_grace);
    }
    group_.signal_ranks(SIGKILL);
    group_.signal_orphans(SIGKILL);
    result_.has_survivors = !kill_descendants();
  }

  /// A second request to stop cuts it short.
  void wait_for_children(Clock::duration patience) {
    const Clock::time_point deadline = Clock::now() + patience;
    while (has_children() && stop_requests_ < 2 && Clock::now() < deadline) step(deadline);
  }

  void step(Clock::time_point deadline) {
    std::vector<pollfd> watched = output_.watch_list();
    watched.push_back({socket_.number(), POLLIN, 0});
    const Event event = supervisor_.wait(watched, deadline);
    if (const auto* ended = std::get_if<Ended>(&event); ended && group_.forget(ended->pid)) {
      result_.seconds = Seconds{Clock::now() - start_}.count();
      result_.end = *ended;
    }
    if (const auto* signalled = std::get_if<Signalled>(&event)) {
      if (!signalled->asks_to_stop()) {
        group_.pass_on(*signalled);
      } else if (++stop_requests_ == 1) {
        result_.stop_signal = signalled->signal;
      }
    }
    if (watched.back().revents != 0) socket_.read_into(receipts_);
    output_.read_some();
  }

  Supervisor& supervisor_;
  RunSetup setup_;
  const ReceiptSocket& socket_;
  Receipts& receipts_;
  RunOutput output_;
  ProcessGroup group_;
  RunResult result_;
  Clock::time_point start_;
  Clock::time_point next_look_;
  unsigned stop_requests_ = 0;
};

}  // namespace

RunResult timed_run(Supervisor& supervisor, RunSetup setup, const ReceiptSocket& socket,
                    Receipts& receipts) {
  return TimedRun{supervisor, std::move(setup), socket, receipts}.run();
}

}  // namespace locus
