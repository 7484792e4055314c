// Running processes: their cores, GPUs and pages.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/placement.hpp"
#include "gpu/backend.hpp"
#include "locus/core/error.hpp"
#include "render/outline.hpp"

namespace locus::check {
namespace {

constexpr std::array processes_rules{&cores_shared, &gpu_shared, &gpu_far, &pages_far};

void check_shared_cores(const Topology& topology, const std::vector<RunningProcess>& processes,
                        Report& report) {
  std::vector<CpuSet> cores = topology.cores();
  if (cores.empty()) {
    report.skip(cores_shared, "the source does not tell which CPUs share a core");
    for (const CpuId cpu : topology.cpus().ids()) cores.push_back({cpu});
  }
  std::vector<RangeSet> users(cores.size());
  std::vector<CpuSet> taken(cores.size());
  CpuSet same_threads;
  for (const RunningProcess& process : processes) {
    const CpuSet cpus = cpus_of_process(topology, process);
    for (std::size_t core = 0; core < cores.size(); ++core) {
      if (!cores[core].intersects(cpus)) continue;
      users[core].insert({process.pid, process.pid});
      same_threads |= taken[core] & cpus;
      taken[core] |= cores[core] & cpus;
    }
  }
  std::map<RangeSet, CpuSet> shared;
  for (std::size_t core = 0; core < cores.size(); ++core) {
    if (users[core].size() > 1) shared[users[core]] |= taken[core];
  }
  for (const auto& [pids, cpus] : shared) {
    report.find(
        cores_shared,
        fmt::format("{} may run on the same cores: {}{}", name_all("PID", pids), label_of(cpus),
                    cpus.intersects(same_threads) ? "" : ", as SMT siblings"));
  }
}

template <class Wanted>
GpuList gpus_where(const Topology& topology, Wanted wanted) {
  GpuList gpus;
  for (const Gpu& gpu : topology.gpus()) {
    if (wanted(gpu)) gpus.push_back(&gpu);
  }
  return gpus;
}

bool has_opened(const RunningProcess& process, const Gpu& gpu) {
  if (!gpu.minor || !process.device_nodes) return false;
  const bool nvidia = gpu.vendor == GpuVendor::nvidia;
  return process.device_nodes->contains(
      fmt::format("/dev/{}{}", nvidia ? "nvidia" : "dri/renderD", *gpu.minor));
}

/// NVML gives the host's PIDs, so in a container it may mean another process. This one would have
/// the GPU open.
bool nvml_lists_on(const RunningProcess& process, const Gpu& gpu) {
  return std::ranges::count(process.cuda_gpus, gpu.at.address) != 0 &&
         (!gpu.minor || !process.device_nodes || has_opened(process, gpu));
}

/// Nothing if no mask is set. An index counts the GPUs of its process's cgroup, which locus knows
/// only for its own.
std::optional<GpuList> gpus_in_mask(const Topology& topology, const RunningProcess& process) {
  if (!process.environment) return std::nullopt;
  bool masked = false;
  for (const char* variable : gpu_mask_variables()) {
    const auto mask = process.environment->get(variable);
    if (!mask) continue;
    if (!process.in_own_cgroup && !mask->starts_with("GPU-") && !mask->starts_with("MIG-")) {
      return std::nullopt;
    }
    masked = true;
  }
  if (!masked) return std::nullopt;
  const Visibility visibility = resolve_visibility(topology, *process.environment);
  return gpus_where(topology, [&](const Gpu& gpu) { return visibility.of(gpu.id).visible_index; });
}

void check_gpu_distance(const Topology& topology, const RunningProcess& process, const GpuUse& use,
                        Report& report) {
  const CpuSet cpus = cpus_of_process(topology, process);
  for (const Gpu* gpu : use.gpus) {
    const CpuSet near = cpus_near(topology, *gpu);
    if (near.empty()) {
      report.skip(gpu_far, fmt::format("the locality of {} is unknown", label_of(*gpu)));
    } else if (!near.intersects(cpus)) {
      report.find(gpu_far,
                  fmt::format("PID {} runs on {}, but the CPUs near its {} are {}; {}", process.pid,
                              label_of(cpus), label_of(*gpu), near.to_list(), use.evidence),
                  {name_of(*gpu)});
    }
  }
}

/// More processes than GPUs must share, so only an uneven split is a fault.
void check_gpu_use(const Topology& topology, const std::vector<RunningProcess>& processes,
                   Report& report) {
  std::vector<std::vector<std::string>> users(topology.gpus().size());
  RangeSet unknown;
  for (const RunningProcess& process : processes) {
    const auto use = gpus_used_by(topology, process);
    if (!use) {
      unknown.insert({process.pid, process.pid});
      continue;
    }
    check_gpu_distance(topology, process, *use, report);
    for (const Gpu* gpu : use->gpus) {
      users[gpu->id.value].push_back(fmt::format("PID {} ({})", process.pid, use->evidence));
    }
  }
  if (unknown.size() != 0) {
    const std::string why =
        fmt::format("neither the driver, nor open files, nor a mask tell which GPU is used by {}",
                    name_all("PID", unknown));
    report.skip(gpu_far, why);
    if (processes.size() > 1) report.skip(gpu_shared, why);
  }
  const GpuList usable = gpus_where(topology, [](const Gpu& gpu) { return gpu.unusable.empty(); });
  if (usable.empty()) return;
  const auto load = [&](const Gpu* gpu) { return users[gpu->id.value].size(); };
  const Gpu* idlest = *std::ranges::min_element(usable, {}, load);
  for (const Gpu& gpu : topology.gpus()) {
    if (load(&gpu) < load(idlest) + 2) continue;
    report.find(
        gpu_shared,
        fmt::format("{} serves {}, while GPU {} serves {} of the given processes", label_of(gpu),
                    some_of(users[gpu.id.value]), idlest->id.value, load(idlest)),
        {name_of(gpu)});
  }
}

/// Each copy of `locus check` knows of those that came before it.
void check_other_ranks(const Subject& subject, Report& report) {
  const Topology& topology = subject.node.topology;
  const CpuSet& own = topology.allowed_cpus();
  const CpuSet cores = whole_cores_of(topology, own);
  RangeSet ranks;
  CpuSet theirs;
  for (const auto& [rank, cpus] : subject.other_ranks) {
    if (!cpus.intersects(cores)) continue;
    ranks.insert({rank, rank});
    theirs |= cpus & cores;
  }
  if (theirs.empty()) return;
  report.find(cores_shared,
              fmt::format("this rank has {}, and {} may run on the same cores: {}{}", label_of(own),
                          name_all("local rank", ranks), label_of(theirs),
                          theirs.intersects(own) ? "" : ", as SMT siblings"));
}

void check_processes(const Subject& subject, Report& report) {
  const std::vector<RunningProcess>& processes = subject.processes;
  const Topology& topology = subject.node.topology;
  check_other_ranks(subject, report);
  if (processes.empty()) return;
  if (processes.size() > 1) check_shared_cores(topology, processes, report);
  if (!topology.gpus().empty()) check_gpu_use(topology, processes, report);
  for (const RunningProcess& process : processes) check_pages(topology, process, report);
}

}  // namespace

// GPU runtimes start helper threads with a wider mask than the main thread's, which say nothing of
// where the work is done.
CpuSet cpus_of_process(const Topology& topology, const RunningProcess& process) {
  CpuSet cpus = process.main_mask;
  for (const RunningThread& thread : process.threads) {
    const bool is_idle_worker = thread.pid != process.pid && !thread.runnable;
    if (!is_idle_worker && !thread.mask.contains(process.main_mask)) cpus |= thread.mask;
  }
  if (cpus.intersects(topology.cpus())) return cpus & topology.cpus();
  throw BadInput{
      fmt::format("PID {} runs on {}, which the source lacks; it must describe this machine",
                  process.pid, label_of(cpus))};
}

CpuSet whole_cores_of(const Topology& topology, const CpuSet& cpus) {
  CpuSet whole = cpus;
  for (const CpuSet& core : topology.cores()) {
    if (core.intersects(cpus)) whole |= core;
  }
  return whole;
}

// By the best evidence. A runtime opens every GPU that it sees, so files and masks prove a choice
// only if they leave one.
std::optional<GpuUse> gpus_used_by(const Topology& topology, const RunningProcess& process) {
  const GpuList computing = gpus_where(topology, [&](const Gpu& gpu) {
    // NVML's list does not say which MIG instance it is.
    return !gpu.mig &&
           (nvml_lists_on(process, gpu) || (gpu.vendor == GpuVendor::amd && gpu.runtime_order &&
                                            process.kfd_nodes.contains(*gpu.runtime_order)));
  });
  if (!computing.empty()) return GpuUse{computing, "the driver lists it there"};
  const GpuList opened =
      gpus_where(topology, [&](const Gpu& gpu) { return has_opened(process, gpu); });
  if (opened.size() == 1) return GpuUse{opened, "it has opened no other"};
  const auto visible = gpus_in_mask(topology, process);
  if (visible && visible->size() <= 1) return GpuUse{*visible, "its mask shows no other"};
  return std::nullopt;
}

NumaSet memory_near(const Topology& topology, const CpuSet& cpus) {
  NumaSet near;
  for (const NumaNode& node : topology.numa_nodes()) {
    if (node.gpu_memory || (node.cpus | node.near_cpus).intersects(cpus)) near.insert(node.id);
    if (node.memory_bytes == 0U) near |= memory_for(topology, node.cpus & cpus);
  }
  return near;
}

std::optional<PageCount> count_pages(const Topology& topology, const RunningProcess& process) {
  if (!process.private_bytes) return std::nullopt;
  const NumaSet near = memory_near(topology, cpus_of_process(topology, process));
  PageCount count;
  for (const auto& [node, bytes] : *process.private_bytes) {
    count.bytes += bytes;
    if (near.contains(node)) continue;
    count.far_bytes += bytes;
    count.far_nodes.insert(node);
  }
  return count;
}

void check_pages(const Topology& topology, const RunningProcess& process, Report& report) {
  // Any process has a few pages from before it was bound.
  constexpr std::uint64_t least_bytes = std::uint64_t{16} << 20U;
  constexpr unsigned tolerated_part = 10;
  if (topology.numa_nodes().size() < 2) return;
  const auto pages = count_pages(topology, process);
  if (!pages) {
    report.skip(pages_far, fmt::format("/proc/{}/numa_maps is unreadable; run as its user or root",
                                       process.pid));
    return;
  }
  if (pages->far_bytes < least_bytes || pages->far_bytes <= pages->bytes / tolerated_part) return;
  const NumaSet own = topology.numa_nodes_of(cpus_of_process(topology, process));
  report.find(pages_far, fmt::format("PID {} runs on {}, but {} of its {} are on {}", process.pid,
                                     name_all("NUMA node", own.numbers()),
                                     describe_bytes(pages->far_bytes), describe_bytes(pages->bytes),
                                     name_all("node", pages->far_nodes.numbers())));
}

constexpr Family processes_family{processes_rules, check_processes};

}  // namespace locus::check
