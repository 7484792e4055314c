#include "launch/job_resources.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.hpp"
#include "discover/affinity_mask.hpp"
#include "locus/core/error.hpp"
#include "model/variables.hpp"

namespace locus {
namespace {

bool set_affinity(const CpuSet& cpus) {
  const KernelMask mask = mask_of(cpus.numbers());
  return syscall(SYS_sched_setaffinity, 0, bytes_of(mask), mask.data()) == 0;
}

/// Slurm's masks are one hex number of any length.
std::optional<CpuSet> from_long_mask(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::string grouped;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (index != 0 && (text.size() - index) % 8 == 0) grouped += ',';
    grouped += text[index];
  }
  return CpuSet::from_mask(grouped);
}

/// The union of what srun gave the node's tasks.
std::optional<CpuSet> slurm_bound_cpus(const LaunchedRank& rank, const Environment& environment) {
  const std::string_view type = environment.get("SLURM_CPU_BIND_TYPE").value_or("mask_cpu");
  const bool masks = type.find("mask_cpu") != std::string_view::npos;
  if (!masks && type.find("map_cpu") == std::string_view::npos) return std::nullopt;
  auto entries = split(environment.get("SLURM_CPU_BIND_LIST").value_or(""), ',');
  entries.resize(std::min<std::size_t>(entries.size(), rank.local_size));
  CpuSet all;
  for (const std::string_view entry : entries) {
    const auto cpus = masks ? from_long_mask(entry) : CpuSet::from_list(entry);
    if (!cpus) return std::nullopt;
    all |= *cpus;
  }
  return all;
}

/// slurmstepd's own mask is often wider than the step, so it counts only if it has the step's size.
std::optional<CpuSet> slurm_step_cpus(const LaunchedRank& rank, const Environment& environment,
                                      const AffinityFacts& masks) {
  const auto step_size = parse_number(environment.get("SLURM_CPUS_ON_NODE").value_or(""));
  CpuSet widest = masks.within_cpuset(masks.of_starter.value_or(masks.inherited) | masks.inherited);
  if (masks.of_starter && step_size >= widest.size()) return widest;
  const auto bound = slurm_bound_cpus(rank, environment);
  if (bound && bound->contains(masks.inherited)) return masks.within_cpuset(*bound);
  const bool unbound = masks.of_starter && masks.inherited == widest;
  if (unbound || step_size == masks.inherited.size()) return masks.inherited;
  return std::nullopt;
}

std::vector<GpuId> slurm_step_gpus(const Environment& environment) {
  std::vector<GpuId> gpus;
  const auto ids =
      RangeSet::from_list(environment.get("SLURM_STEP_GPUS").value_or(""), limits::devices);
  for (const GpuId id : IdSet<GpuId, limits::devices>{ids.value_or(RangeSet{})}.ids())
    gpus.push_back(id);
  return gpus;
}

/// Under per-task binding some versions list only the task's own GPUs in SLURM_STEP_GPUS.
std::size_t slurm_gpu_count(const LaunchedRank& rank, const Environment& environment) {
  const auto count_in = [&](std::string_view name) -> std::size_t {
    return parse_number(split(environment.get(name).value_or(""), ':').back()).value_or(0);
  };
  return std::max({count_in("SLURM_GPUS_ON_NODE"),
                   count_in("SLURM_GPUS_PER_TASK") * rank.local_size,
                   slurm_step_gpus(environment).size()});
}

bool slurm_binds_gpus(const Environment& environment) {
  return environment.has("SLURM_GPUS_PER_TASK") || environment.has("SLURM_GPU_BIND") ||
         std::ranges::any_of(
             std::array{"SLURMD_TRES_BIND", "SLURM_TRES_BIND", "SLURM_TRES_PER_TASK"},
             [&](const char* name) {
               return environment.get(name).value_or("").find("gpu") != std::string_view::npos;
             });
}

/// Of the vendor whose GPUs this rank sees.
std::vector<GpuId> machine_gpus(const Topology& topology, const Visibility& visibility) {
  std::vector<GpuId> gpus;
  for (const Gpu& gpu : topology.gpus()) {
    if (gpu.vendor == topology.gpu(visibility.visible.front()).vendor) gpus.push_back(gpu.id);
  }
  return gpus;
}

bool has_starters_masks(const LaunchedRank& rank, const Environment& environment) {
  if (!rank.starter || !rank.starter->environment) return false;
  return agree_on(gpu_mask_variables, *rank.starter->environment, environment);
}

}  // namespace

AffinityFacts AffinityFacts::live(const LaunchedRank& rank) {
  AffinityFacts masks{.inherited = read_affinity()};
  // Asking the kernel for the CPUs finds the cpuset under any cgroup version and mount.
  masks.within_cpuset = [inherited = masks.inherited](const CpuSet& wanted) {
    if (inherited.contains(wanted)) return wanted;
    if (!set_affinity(wanted)) return wanted & inherited;
    CpuSet granted = read_affinity();
    set_affinity(inherited);
    return granted;
  };
  try {
    if (rank.starter) masks.of_starter = read_affinity(rank.starter->pid);
  } catch (const SystemError&) {
    masks.of_starter.reset();  // it has ended
  }
  return masks;
}

std::optional<CpuSet> job_cpus(const LaunchedRank& rank, const Environment& environment,
                               const AffinityFacts& masks) {
  if (rank.launcher == Launcher::none) return masks.inherited;
  if (rank.launcher == Launcher::srun) return slurm_step_cpus(rank, environment, masks);
  const CpuSet any{RangeSet::from_ranges({{0, limits::cpus - 1}})};
  // A process that we cannot look into may be a container's starter, bound like this rank.
  const bool trusted =
      masks.of_starter && (rank.starter->environment || *masks.of_starter != masks.inherited);
  if (!trusted)
    return masks.within_cpuset(any) == masks.inherited ? std::optional{masks.inherited}
                                                       : std::nullopt;
  CpuSet pool = masks.within_cpuset(*masks.of_starter);
  // jsrun gives each resource set a cpuset of its own, but counts the ranks of all.
  if (pool.empty() || (rank.launcher == Launcher::jsrun && pool != *masks.of_starter))
    return std::nullopt;
  return pool;
}

MaskScope mask_scope_of(const Topology& topology, const Visibility& visibility,
                        const LaunchedRank& rank, const Environment& environment) {
  const std::size_t seen = visibility.visible.size();
  if (rank.local_size == 1 || rank.launcher == Launcher::none || seen == 0 ||
      seen == machine_gpus(topology, visibility).size()) {
    return MaskScope::job;
  }
  // Without the launcher's word for it, a mask is the rank's own if it is too short for the job.
  const bool too_short = seen < rank.local_size;
  const std::size_t in_step =
      rank.launcher == Launcher::srun ? slurm_gpu_count(rank, environment) : 0;
  const bool own = in_step != 0 ? seen < in_step && (too_short || slurm_binds_gpus(environment))
                                : too_short && !has_starters_masks(rank, environment);
  return own ? MaskScope::rank : MaskScope::job;
}

std::vector<GpuId> gpus_of_all_ranks(const Topology& topology, const Visibility& visibility,
                                     const LaunchedRank& rank, const Environment& environment) {
  if (visibility.visible.empty()) return {};
  std::vector<GpuId> gpus;
  if (rank.launcher == Launcher::srun) {
    gpus = machine_gpus(topology, visibility);
    if (slurm_gpu_count(rank, environment) != gpus.size()) gpus = slurm_step_gpus(environment);
  } else if (rank.launcher == Launcher::torchrun && rank.starter && rank.starter->environment) {
    gpus = resolve_visibility(topology, *rank.starter->environment).visible;
    gpus.resize(std::min<std::size_t>(gpus.size(), rank.local_size));
    std::ranges::sort(gpus);
  }
  const bool has_own = std::ranges::all_of(
      visibility.visible, [&](GpuId gpu) { return std::ranges::binary_search(gpus, gpu); });
  const bool usable = has_own && gpus.size() >= visibility.visible.size() * rank.local_size &&
                      gpus.back().value < topology.gpus().size();
  return usable ? gpus : std::vector<GpuId>{};
}

}  // namespace locus
