// A job's ranks as one table.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "render/rank_report.hpp"
#include "render/table.hpp"

namespace locus {

/// A rank, and what only the others on its node can tell of it.
struct JobRow {
  RankReport rank;
  /// The addresses of the GPUs that it uses. Empty too if its program has yet to choose.
  std::vector<std::string> own_gpus;
  std::set<std::string> faults;  ///< the ids of its findings
};

/// The rows are sorted by rank. With `fold`, nodes whose rows read the same share them.
std::string job_table(const std::vector<JobRow>& rows, bool fold, std::size_t width);

/// Of running ranks. Without `all`, a rank's threads that sleep share a row.
std::string thread_table(const std::vector<JobRow>& rows, bool all, std::size_t width);

/// `n[1-4,7]`, in any order.
std::string host_list(std::vector<std::string> hosts);

/// `0-3`, `0,8,...,9992`, or the start of a list that has no pattern.
std::string rank_list(const RangeSet& ranks);

}  // namespace locus
