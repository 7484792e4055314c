// The quotas of CPU time that hold for a process, and how often they have stopped it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/file_tree.hpp"

namespace locus {

/// A cgroup that has a quota. Its counters start when the group is made.
struct CpuLimit {
  std::string folder;         ///< `/sys/fs/cgroup/...`
  double cpus = 0;            ///< the CPUs' worth of time that it allows
  std::uint64_t periods = 0;  ///< in which the group had work to do
  std::uint64_t throttled_periods = 0;
  double throttled_seconds = 0;  ///< summed over the CPUs
};

/// Of the cgroup of `proc/PROCESS` and of its ancestors, innermost first; version 1 or 2.
std::vector<CpuLimit> read_cpu_limits(const FileTree& tree, std::string_view process = "self");

}  // namespace locus
