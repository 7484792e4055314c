// A job's CPUs and memory against its GPUs, and its GPU masks against each other.

#include <algorithm>

#include <fmt/format.h>

#include "check/common.hpp"
#include "gpu/backend.hpp"

namespace locus::check {
namespace {

constexpr Rule cpuset_misses_gpu{
    "cpuset-misses-gpu", Severity::warning,
    "The job may use none of the CPUs, or none of the memory, of a visible GPU's NUMA node.",
    "Each launch and copy for these GPUs crosses NUMA nodes.",
    "Ask for CPUs beside the GPUs (Slurm: --gres-flags=enforce-binding), or turn the "
    "launcher's binding off and use `locus exec`."};
constexpr Rule gpu_mask_conflict{
    "gpu-mask-conflict", Severity::error,
    "A GPU mask has a repeated, ambiguous or unknown entry, or only another vendor's mask is set, "
    "or more GPUs are visible than Slurm has granted. On AMD it is also found if HIP's and CUDA's "
    "masks differ, or name what ROCR's has hidden.",
    "The program gets other GPUs than were meant, or none.",
    "Set only the mask that the GPUs' vendor reads, or leave that to `locus run` or `locus "
    "exec`."};
constexpr std::array job_rules{&cpuset_misses_gpu, &gpu_mask_conflict};

void check_cpuset(const Topology& topology, const GpuList& gpus, Report& report) {
  const auto allowed_memory = topology.usable().memory_nodes;
  GpuList without_cpus;
  GpuList without_memory;
  CpuSet wanted_cpus;
  NumaSet wanted_memory;
  for (const Gpu* gpu : gpus) {
    const CpuSet near = gpu->pins.cpus.value_or(cpus_beside(topology, gpu->at));
    NumaSet homes;
    for (const NumaNode& node : topology.numa_nodes()) {
      if (node.cpus.intersects(near) && node.memory_bytes != 0U) homes.insert(node.id);
    }
    if (near.empty()) {
      report.skip(cpuset_misses_gpu, "the locality of some GPUs is unknown");
    } else if (!near.intersects(topology.allowed_cpus())) {
      without_cpus.push_back(gpu);
      wanted_cpus |= near;
    } else if (allowed_memory && !homes.empty() && !homes.intersects(*allowed_memory)) {
      without_memory.push_back(gpu);
      wanted_memory |= homes;
    }
  }
  if (!without_cpus.empty()) {
    report.find(cpuset_misses_gpu,
                fmt::format("this process may use {}, but the CPUs near its {} are {}",
                            label_of(topology.allowed_cpus()), label_of(without_cpus),
                            wanted_cpus.to_list()),
                names_of(without_cpus));
  }
  if (allowed_memory && !without_memory.empty()) {
    report.find(cpuset_misses_gpu,
                fmt::format("this process may use the memory of {}, but that near its {} is on {}",
                            name_all("NUMA node", allowed_memory->numbers()),
                            label_of(without_memory), name_all("node", wanted_memory.numbers())),
                names_of(without_memory));
  }
}

std::string setting_of(const Environment& environment, std::string_view variable) {
  return fmt::format("{}={}", variable, quote(environment.get(variable).value_or("")));
}

void check_hip_masks(const Environment& environment, Report& report) {
  const std::string_view hip = environment.get("HIP_VISIBLE_DEVICES").value_or("");
  const std::string_view cuda = environment.get("CUDA_VISIBLE_DEVICES").value_or("");
  if (hip.empty() || cuda.empty() || trim(hip) == trim(cuda)) return;
  report.find(gpu_mask_conflict,
              fmt::format("{} differs from {}; HIP obeys the first, but frameworks read either",
                          setting_of(environment, "HIP_VISIBLE_DEVICES"),
                          setting_of(environment, "CUDA_VISIBLE_DEVICES")));
}

/// A mask for another vendor is harmless only beside one that takes effect.
void check_foreign_masks(const Topology& topology, const Environment& environment, Report& report) {
  for (const Gpu& gpu : topology.gpus()) {
    const auto is_set = [&](const char* variable) { return environment.has(variable); };
    if (std::ranges::any_of(backend_of(gpu.vendor).masks, is_set)) return;
  }
  for (const char* variable : gpu_mask_variables()) {
    if (environment.get(variable).value_or("").empty()) continue;
    report.find(gpu_mask_conflict,
                setting_of(environment, variable) + " is set, but no GPU of this node obeys it");
  }
}

/// Slurm numbers GPUs its own way, so only the counts can be compared.
void check_slurm_grant(const Node& node, const Visibility& visibility,
                       const Environment& environment, Report& report) {
  const Topology& topology = node.topology;
  const char* const variable =
      environment.has("SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
  const auto granted = RangeSet::from_list(environment.get(variable).value_or(""), limits::devices);
  GpuList visible;
  for (const GpuId id : visibility.visible) visible.push_back(&topology.gpu(id));
  const std::size_t cards = group_by_function(visible).size();
  if (!granted || granted->size() == 0 || cards <= granted->size()) return;
  if (!knows_drivers_view(node, *visible.front())) {
    report.skip(gpu_mask_conflict, "the source does not tell which GPUs a job may open");
    return;
  }
  report.find(gpu_mask_conflict, fmt::format("{} grants {}, but this process sees {}",
                                             setting_of(environment, variable),
                                             count_of(granted->size(), "GPU"), label_of(visible)));
}

/// Whether an entry that names no GPU of the source names none of the node.
bool can_resolve_masks(const Node& node, const Environment& environment) {
  const auto holds = [&](std::string_view part) {
    return std::ranges::any_of(gpu_mask_variables(), [&](const char* variable) {
      return to_lower(environment.get(variable).value_or("")).find(part) != std::string::npos;
    });
  };
  const bool by_uuid = holds("gpu-");
  const bool by_instance = holds("mig-");
  return lists_all_devices(node) && std::ranges::all_of(node.topology.gpus(), [&](const Gpu& gpu) {
           if (!gpu.unusable.empty()) return true;
           // Without NVML an instance is known only as `MIG-GPU-.../1/0`.
           const bool tells_instances =
               gpu.mig ? !gpu.uuid.starts_with("MIG-GPU-") : knows_drivers_view(node, gpu);
           return (!by_uuid || !gpu.uuid.empty()) && (!by_instance || tells_instances);
         });
}

void check_masks(const Node& node, const Environment& environment, Report& report) {
  const Topology& topology = node.topology;
  // Plans forgive Slurm for writing one list to masks that stack. The runtime does not.
  const Visibility visibility = resolve_visibility(
      topology,
      environment.with({{"SLURM_STEP_GPUS", std::nullopt}, {"SLURM_JOB_GPUS", std::nullopt}}));
  const bool stacked =
      has_vendor(topology, GpuVendor::amd) && environment.has("ROCR_VISIBLE_DEVICES");
  for (const std::string& warning : visibility.warnings) {
    if (!can_resolve_masks(node, environment)) {
      report.skip(gpu_mask_conflict, warning + ", but the source may lack GPUs or their UUIDs");
      continue;
    }
    const bool inner = stacked && !warning.starts_with("ROCR_");
    report.find(gpu_mask_conflict,
                inner ? fmt::format("{}; it counts only what {} leaves", warning,
                                    setting_of(environment, "ROCR_VISIBLE_DEVICES"))
                      : warning);
  }
  if (has_vendor(topology, GpuVendor::amd)) check_hip_masks(environment, report);
  check_foreign_masks(topology, environment, report);
  check_slurm_grant(node, visibility, environment, report);
}

void check_job(const Subject& subject, Report& report) {
  if (!subject.processes.empty()) return;
  const Node& node = subject.node;
  const Environment& environment = subject.environment;
  if (node.topology.gpus().empty()) return;
  check_cpuset(node.topology, gpus_of_job(node.topology, environment), report);
  check_masks(node, environment, report);
}

}  // namespace

constexpr Family job_family{job_rules, check_job};

}  // namespace locus::check
