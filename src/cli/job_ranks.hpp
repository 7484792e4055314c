// The ranks that `report`, `check` and `exec --report` look at: this process, or a running job's.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "locus/model/topology.hpp"
#include "render/rank_report.hpp"

namespace locus::cli {

/// What the kernel and these variables give this process now.
RankReport report_on_this_rank(const Topology& topology, const RankSeat& seat,
                               const Environment& environment);

/// The CPUs of the copies of this command that the same launcher has started here before.
std::map<unsigned, CpuSet> cpus_of_earlier_ranks(const Environment& environment, const CpuSet& own);

/// How the user has named running processes.
struct RunningJob {
  std::set<unsigned> pids;
  std::optional<unsigned> launcher;
  std::optional<std::string> slurm_job;

  /// `--pid`, `--launcher-pid` and `--job`. They refer to this object.
  void add_flags(Arguments& arguments);
  bool is_named() const { return !pids.empty() || launcher || slurm_job; }

  struct Found {
    std::vector<RunningProcess> processes;
    std::map<unsigned, RankSeat> seats;  ///< by process id
  };
  /// Throws BadInput if there is none.
  Found find(const Environment& environment) const;
};

}  // namespace locus::cli
