// What /proc tells of a process that `check` audits or `report` shows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "discover/cgroup.hpp"
#include "locus/core/environment.hpp"
#include "locus/core/id_set.hpp"
#include "locus/core/pci_address.hpp"

namespace locus {

struct RunningThread {
  unsigned id = 0;
  unsigned pid = 0;  ///< of the process, or of one of its workers
  std::string name;
  CpuSet mask;
  unsigned last_cpu = 0;
  std::uint64_t involuntary_switches = 0;  ///< since it started
  bool runnable = false;                   ///< running or waiting for a CPU, in most of a few looks
};

/// `local`, `preferred`, `strict`, `interleave`, `other` or `unknown`, and the nodes that it names.
struct MemoryBinding {
  std::string policy = "unknown";
  NumaSet nodes;
};

/// What the kernel and the GPU drivers tell of a process. Another user's hides the optional parts.
struct RunningProcess {
  unsigned pid = 0;
  CpuSet main_mask;                    ///< of its first thread
  std::vector<RunningThread> threads;  ///< its own, then its workers'
  MemoryBinding memory;
  std::optional<NumaSet> allowed_memory;
  std::vector<CpuLimit> cpu_limits;
  bool in_own_cgroup = false;                         ///< the same as the reader's
  std::optional<Environment> environment;             ///< as it was started
  std::optional<std::set<std::string>> device_nodes;  ///< among all that it has open
  /// In memory, without the pages of files, which others may have brought in.
  std::optional<std::map<NumaId, std::uint64_t>> private_bytes;
  std::vector<PciAddress> cuda_gpus;  ///< on which it has a context
  std::set<unsigned> kfd_nodes;       ///< on which it has queues
};

/// Of this machine, each process once. Throws BadInput for a number that is no process's.
std::vector<RunningProcess> read_running_processes(const std::set<unsigned>& pids);

/// The same for processes with their workers, whose threads and GPUs count as theirs. Leaves out
/// those that have ended.
std::vector<RunningProcess> read_with_workers(const std::map<unsigned, std::set<unsigned>>& pids);

/// RunningProcess::memory from the text of /proc/PID/numa_maps.
MemoryBinding memory_binding_in(std::string_view numa_maps);

/// RunningProcess::private_bytes from the text of /proc/PID/numa_maps.
std::map<NumaId, std::uint64_t> private_bytes_in(std::string_view numa_maps);

}  // namespace locus
