// Reads a run's output as it comes, in bounded memory.
#pragma once

#include <poll.h>

#include <array>
#include <deque>
#include <vector>

#include "compare/metric.hpp"
#include "rank/receipt.hpp"

namespace locus {

class RunOutput {
 public:
  /// Of a longer line, only the end counts.
  static constexpr std::size_t longest_line = 16'384;

  /// It refers to both. The metric may be null.
  RunOutput(const Metric* metric, Receipts& receipts) : metric_{metric}, receipts_{receipts} {}

  /// What become the command's stdout and stderr.
  int writer(int stream) const { return streams_.at(stream - 1).pipe.writer.number(); }
  void close_writers();

  std::vector<pollfd> watch_list() const;
  /// Takes a block from each stream that has one. False if none had.
  bool read_some();
  /// Takes what is left, once nothing writes any more.
  void finish();

  /// The last one on stdout, or else on stderr.
  std::optional<std::string> match() const;
  std::vector<std::string> last_lines() const { return {tail_.begin(), tail_.end()}; }

 private:
  struct Stream {
    Pipe pipe;
    std::string line;
    std::optional<std::string> match;
  };

  void take(Stream& stream, std::string_view bytes);
  void end_line(Stream& stream);

  const Metric* metric_;
  Receipts& receipts_;
  std::array<Stream, 2> streams_;
  std::deque<std::string> tail_;
  std::vector<char> block_ = std::vector<char>(65'536);
};

}  // namespace locus
