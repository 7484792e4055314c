// The rules on where a process runs, which `check` and the table of a job share.
#pragma once

#include <optional>

#include "check/common.hpp"

namespace locus::check {

inline constexpr Rule cores_shared{
    "cores-shared", Severity::warning,
    "Two ranks may run on one core, on the same CPU or on SMT siblings. Unbound ranks may.",
    "The processes can slow each other, and ranks wait for the slowest.",
    "Without locus, bind the ranks with `locus run` or `locus exec`. If locus binds them already, "
    "the job has too few cores: ask for more (Slurm: --cpus-per-task), or start fewer ranks."};
inline constexpr Rule gpu_shared{
    "gpu-shared", Severity::warning,
    "A GPU serves at least two more ranks than another GPU that they could use.",
    "The processes share that GPU's time and memory while another has room.",
    "Without locus, start the ranks with `locus run` or `locus exec`. Where they see several GPUs, "
    "have each choose its own by local rank before its first GPU call."};
inline constexpr Rule gpu_far{
    "gpu-far", Severity::warning, "A rank may run on no CPU of its GPU's NUMA node.",
    "Each launch and copy crosses NUMA nodes.",
    "Without locus, bind the rank with `locus run` or `locus exec`. If locus binds it already, the "
    "job has too few cores beside that GPU: ask for them (Slurm: --gres-flags=enforce-binding), or "
    "for the whole node."};
inline constexpr Rule pages_far{
    "pages-far", Severity::warning,
    "Over 10% of a running rank's private memory, and at least 16 MiB, is on other NUMA nodes than "
    "its CPUs'.",
    "These pages have more latency and less bandwidth.",
    "Bind the process before it allocates, and see that its node has free memory. "
    "`migratepages` moves the pages now."};

/// Where its threads may run. Throws BadInput if the source has none of those CPUs.
CpuSet cpus_of_process(const Topology& topology, const RunningProcess& process);

/// The CPUs with their SMT siblings.
CpuSet whole_cores_of(const Topology& topology, const CpuSet& cpus);

/// The nodes of the CPUs and those beside them, such as HBM; a GPU's memory is never far.
NumaSet memory_near(const Topology& topology, const CpuSet& cpus);

/// Empty if that is unknown.
inline CpuSet cpus_near(const Topology& topology, const Gpu& gpu) {
  return gpu.pins.cpus.value_or(cpus_beside(topology, gpu.at));
}

struct GpuUse {
  GpuList gpus;
  std::string_view evidence;
};

/// Nothing if neither the driver, nor its open files, nor its mask tell.
std::optional<GpuUse> gpus_used_by(const Topology& topology, const RunningProcess& process);

struct PageCount {
  std::uint64_t bytes = 0;
  std::uint64_t far_bytes = 0;
  NumaSet far_nodes;
};

/// Of its private memory; nothing if that is hidden.
std::optional<PageCount> count_pages(const Topology& topology, const RunningProcess& process);

void check_pages(const Topology& topology, const RunningProcess& process, Report& report);

/// What a process that has yet to start its threads can give them.
struct CpuBudget {
  CpuSet cpus;
  bool is_complete = true;  ///< no CPU can be missing from `cpus`
  std::optional<double> quota;
  std::string_view owner;  ///< as the evidence names it
};

void check_thread_variables(const CpuBudget& budget, const Environment& environment,
                            Report& report);
void check_cpu_time_of(const std::vector<RunningProcess>& processes, Report& report);

}  // namespace locus::check
