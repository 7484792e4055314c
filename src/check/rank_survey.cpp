#include "check/rank_survey.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "check/nic_settings.hpp"
#include "gpu/backend.hpp"

namespace locus::check {
namespace {

/// NCCL's list is the same for all ranks of a node, so another library's tells more.
std::string nic_setting_in(const Environment& environment) {
  std::string setting;
  for (const NicVariable& variable : nic_variables) {
    const std::string_view value = environment.get(variable.name).value_or("");
    if (variable.naming == Naming::interface || value.empty() || value == "all") continue;
    setting = fmt::format("{}={}", variable.name, value);
    if (variable.name != "NCCL_IB_HCA") break;
  }
  return setting;
}

/// The parts of one card differ in what follows the slash.
std::string bus_address_of(const Gpu& gpu) {
  if (!gpu.at.address) return name_of(gpu);
  const std::string address = gpu.at.address->to_string();
  return gpu.unit == GpuUnit::whole ? address : fmt::format("{}/{}", address, gpu.unit_index);
}

void note_remarks(const Report& report, RankReport& rank) {
  for (const Remark& finding : report.findings)
    rank.findings.emplace(finding.rule->id, finding.text);
  for (const Remark& gap : report.not_checked) rank.not_checked.emplace(gap.rule->id, gap.text);
}

/// Programs select by LOCAL_RANK wherever it is set.
std::optional<unsigned> device_told_to(const RankReport& rank, const Environment& environment) {
  for (const char* name : {rank.seat.placed ? "LOCUS_DEVICE" : "", "LOCAL_RANK"}) {
    const auto device = parse_number(environment.get(name).value_or(""));
    if (device && *device < rank.gpus.size()) return device;
  }
  return std::nullopt;
}

unsigned gpus_of_whole_job(const Topology& topology, const Environment& environment) {
  const auto usable =
      std::ranges::count_if(topology.gpus(), [](const Gpu& gpu) { return gpu.unusable.empty(); });
  return parse_number(environment.get("SLURM_GPUS_ON_NODE").value_or(""))
      .value_or(static_cast<unsigned>(usable));
}

/// A fault only if it is one whichever of the `candidates` the program takes.
void judge_gpu_distance(const Topology& topology, const RankReport& rank, const GpuList& candidates,
                        Report& report) {
  if (candidates.empty()) return;
  std::size_t far = 0;
  bool may_stray = false;
  CpuSet near;
  for (const Gpu* gpu : candidates) {
    const CpuSet cpus = cpus_near(topology, *gpu);
    if (cpus.empty()) {
      report.skip(gpu_far, "the node does not tell where its GPUs are");
      return;
    }
    far += cpus.intersects(rank.cpus) ? 0 : 1;
    may_stray = may_stray || !cpus.contains(rank.cpus & topology.cpus());
    near |= cpus;
  }
  if (far == candidates.size()) {
    report.find(gpu_far,
                fmt::format("running on {}, but the CPUs near {} are {}", label_of(rank.cpus),
                            far == 1 ? label_of(*candidates.front()) : label_of(candidates),
                            near.to_list()));
  } else if (far != 0) {
    report.skip(gpu_far, "some of the visible GPUs are far, and the program chooses");
  } else if (may_stray) {
    report.skip(gpu_far, "some of the CPUs are far from a GPU, and the kernel chooses");
  }
}

void judge_memory(const Topology& topology, const RankReport& rank, Report& report) {
  const bool by_policy = !rank.memory.nodes.empty();
  const NumaSet nodes =
      by_policy ? rank.memory.nodes : topology.usable().memory_nodes.value_or(NumaSet{});
  if (rank.numa_nodes.empty() || nodes.empty() ||
      nodes.intersects(memory_near(topology, rank.cpus)))
    return;
  report.find(memory_far,
              fmt::format("running on {}, but the {} takes memory from {}",
                          name_all("NUMA node", rank.numa_nodes.numbers()),
                          by_policy ? "policy" : "cpuset", name_all("node", nodes.numbers())));
}

/// As `locus check` would judge the variables of a process that saw only this rank's GPU.
void judge_nics(const Topology& topology, const RankReport& rank, const Environment& environment,
                Report& report) {
  if (rank.nic_setting.empty()) return;
  Usable usable = topology.usable();
  usable.cpus = rank.cpus;
  const Node node{topology.with(usable)};
  const Environment own = environment.with(
      {{"LOCUS_LOCAL_RANK",
        rank.device ? std::optional{std::to_string(*rank.device)} : std::nullopt}});
  Report all;
  transports_family.run({node, own}, all);
  for (const Remark& finding : all.findings) {
    if (finding.rule->id != "transport-nic-far") continue;
    if (rank.device || rank.gpus.size() < 2) {
      report.findings.push_back(finding);
    } else {
      report.skip(*finding.rule, "the NIC is far from some of the GPUs, and the program chooses");
    }
  }
}

/// `used` stands in for the mask, if the GPUs are known from elsewhere.
RankReport survey_with(const Topology& topology, RankReport rank, const Environment& environment,
                       const std::optional<GpuList>& used = {}) {
  rank.whole_cores = whole_cores_of(topology, rank.cpus);
  rank.numa_nodes = topology.numa_nodes_of(rank.cpus);
  rank.unbound = topology.cpus().size() > 1 && rank.cpus.contains(topology.cpus());
  rank.job_gpus = gpus_of_whole_job(topology, environment);
  if (used) {
    for (const Gpu* gpu : *used) rank.gpus.push_back(gpu->id);
  } else if (rank.knows_gpus) {
    rank.gpus = resolve_visibility(topology, environment).visible;
    rank.device = device_told_to(rank, environment);
  }
  GpuList candidates;
  for (const GpuId id : rank.gpus) {
    rank.gpu_addresses.push_back(bus_address_of(topology.gpu(id)));
    if (!rank.device || id == rank.gpus[*rank.device]) candidates.push_back(&topology.gpu(id));
  }
  for (const std::string_view name : split(environment.get("LOCUS_NICS").value_or(""), ',')) {
    if (rank.seat.placed && !name.empty()) rank.nics.emplace_back(name);
  }
  rank.nic_setting = nic_setting_in(environment);
  Report report;
  if (!rank.knows_gpus)
    report.skip(gpu_far, "neither the driver, nor open files, nor a mask tell which GPU is used");
  judge_gpu_distance(topology, rank, candidates, report);
  judge_memory(topology, rank, report);
  if (rank.knows_gpus) judge_nics(topology, rank, environment, report);
  note_remarks(report, rank);
  return rank;
}

}  // namespace

RankReport survey_rank(const Topology& topology, const RankSeat& seat, const CpuSet& cpus,
                       const MemoryBinding& memory, const Environment& environment) {
  RankReport rank{.seat = seat, .cpus = cpus, .memory = memory};
  Report report;
  check_thread_variables({.cpus = cpus, .quota = topology.usable().cpu_quota, .owner = "the rank"},
                         environment, report);
  note_remarks(report, rank);
  return survey_with(topology, std::move(rank), environment);
}

RankReport survey_rank(const Topology& topology, const RankSeat& seat,
                       const RunningProcess& process) {
  RankReport rank{.seat = seat,
                  .pid = process.pid,
                  .cpus = cpus_of_process(topology, process),
                  .memory = process.memory,
                  .threads = process.threads};
  if (const auto pages = count_pages(topology, process)) {
    rank.private_bytes = pages->bytes;
    rank.far_bytes = pages->far_bytes;
  }
  Report report;
  check_pages(topology, process, report);
  check_cpu_time_of({process}, report);
  note_remarks(report, rank);

  const auto use = gpus_used_by(topology, process);
  // An index in a mask counts the GPUs of its process's cgroup.
  rank.knows_gpus =
      use || topology.gpus().empty() || (process.environment && process.in_own_cgroup);
  Usable usable = topology.usable();
  usable.memory_nodes = process.allowed_memory;
  return survey_with(topology.with(usable), std::move(rank),
                     process.environment.value_or(Environment{}),
                     use ? std::optional{use->gpus} : std::nullopt);
}

}  // namespace locus::check
