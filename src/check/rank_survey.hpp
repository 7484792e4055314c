// Describes a rank, and judges its distances on its own node.
#pragma once

#include "check/placement.hpp"
#include "render/rank_report.hpp"

namespace locus::check {

inline constexpr Rule memory_far{
    "memory-far", Severity::warning,
    "A rank's memory policy or cpuset names no NUMA node of its CPUs.",
    "All that it allocates has more latency and less bandwidth.",
    "Drop the memory policy (numactl, --mem-bind), or let it name the node of the CPUs."};

/// A process that has these CPUs and variables. Its node is the topology.
RankReport survey_rank(const Topology& topology, const RankSeat& seat, const CpuSet& cpus,
                       const MemoryBinding& memory, const Environment& environment);

/// With its threads and pages, and the GPUs that it is seen to use.
RankReport survey_rank(const Topology& topology, const RankSeat& seat,
                       const RunningProcess& process);

}  // namespace locus::check
