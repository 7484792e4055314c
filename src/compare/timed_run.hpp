// One run of the user's command, from its start until nothing of it is left.
#pragma once

#include "compare/run_output.hpp"
#include "supervise/process_group.hpp"

namespace locus {

using Seconds = std::chrono::duration<double>;

struct RunResult {
  double seconds = 0;
  std::optional<Ended> end;  ///< missing if it had to be ended
  int stop_signal = 0;       ///< by which somebody has asked locus to stop
  bool had_socket = false;
  bool has_survivors = false;
  std::optional<std::string> match;
  std::vector<std::string> last_lines;
};

struct RunSetup {
  ProcessSpec process;          ///< but for its stdout and stderr
  std::optional<double> limit;  ///< in seconds
  const Metric* metric = nullptr;
  bool looks_for_sockets = false;  ///< until a receipt has come
};

/// The supervisor must have no other children. Throws as spawn does.
RunResult timed_run(Supervisor& supervisor, RunSetup setup, const ReceiptSocket& socket,
                    Receipts& receipts);

}  // namespace locus
