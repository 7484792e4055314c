#pragma once

#include <cstdint>
#include <string>

#include "locus/model/topology.hpp"

#pragma GCC visibility push(default)
namespace locus {

enum class Detail : std::uint8_t {
  /// What a plan needs. NVML, which is slow to start, is loaded only if the kernel's files do not
  /// tell which NVIDIA GPUs or MIG instances this process can use.
  placement,
  /// The links between GPUs and the CPU model too. NVML is always asked.
  full,
};

/// This machine. The allowed CPUs are those of the calling thread.
Topology discover(Detail detail = Detail::placement);

/// A capture: a folder that holds `sys/` and, if it has them, `proc/` and `dev/`. Throws BadInput
/// if it describes neither CPUs nor devices.
Topology discover_in(const std::string& root, Detail detail = Detail::placement);

}  // namespace locus
#pragma GCC visibility pop
