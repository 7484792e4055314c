#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "launch/launcher.hpp"
#include "locus/model/visibility.hpp"

// What the ranks of another launcher hold together on this node. Each works it out alone, from
// facts that are the same for all of them.

namespace locus {

struct AffinityFacts {
  CpuSet inherited;
  std::optional<CpuSet> of_starter;
  /// Those of some CPUs that the cgroup's cpuset lets this process have.
  std::function<CpuSet(const CpuSet&)> within_cpuset;

  static AffinityFacts live(const LaunchedRank& rank);
};

/// The job's CPUs, however the launcher has bound this rank. Nothing if they cannot be told.
std::optional<CpuSet> job_cpus(const LaunchedRank& rank, const Environment& environment,
                               const AffinityFacts& masks);

/// Whose GPUs the inherited mask or device cgroup shows.
enum class MaskScope : std::uint8_t { job, rank };

inline constexpr std::array mask_scope_words{"job", "rank"};

MaskScope mask_scope_of(const Topology& topology, const Visibility& visibility,
                        const LaunchedRank& rank, const Environment& environment);

/// Where each rank has a mask of its own: the GPUs of all of them, by id. Empty if the launcher
/// does not tell, or if ranks share GPUs.
std::vector<GpuId> gpus_of_all_ranks(const Topology& topology, const Visibility& visibility,
                                     const LaunchedRank& rank, const Environment& environment);

}  // namespace locus
