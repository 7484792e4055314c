#pragma once

#include <optional>

#include "launch/own_row.hpp"
#include "locus/discover/source.hpp"

namespace locus {

/// The source's node for processes that run here: whatever a file allows, they stay inside the
/// CPUs and memory that this process may use. `job_cpus` replace its affinity mask.
Topology load_for_launch(const Source& source, const std::optional<CpuSet>& job_cpus = {},
                         Detail detail = Detail::placement);

/// This process as a rank of whatever started it. `environment` must outlive it.
class LiveRank {
 public:
  LiveRank(const Environment& environment, const RankOverride& given, const Source& source,
           Detail detail);

  /// It lasts as long as this object.
  Situation situation() const {
    return {topology_, environment_, rank_, masks_.inherited, job_cpus_.has_value()};
  }

 private:
  const Environment& environment_;
  LaunchedRank rank_;
  AffinityFacts masks_;
  std::optional<CpuSet> job_cpus_;
  Topology topology_;
};

}  // namespace locus
