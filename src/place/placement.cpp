#include "place/placement.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "core/warnings.hpp"
#include "locus/core/error.hpp"
#include "model/device_names.hpp"
#include "model/names.hpp"
#include "place/commentary.hpp"
#include "place/core_pool.hpp"
#include "place/gpu_choice.hpp"
#include "place/rank_cores.hpp"

namespace locus {
namespace {

void check_counts(const PlanRequest& request) {
  if (request.ranks && (*request.ranks == 0 || *request.ranks > limits::ranks_per_node)) {
    throw BadInput{
        fmt::format("a node takes 1 to {} ranks, not {}", limits::ranks_per_node, *request.ranks)};
  }
  if (request.cores_per_rank == 0U) throw BadInput{"a rank needs at least one core"};
  if (request.threads_per_core == 0U) throw BadInput{"a core needs at least one thread"};
  if (request.gpu_ranks && request.gpu_ranks->size() == 0)
    throw BadInput{"the list of GPU ranks is empty"};
}

/// A job's last node may have fewer ranks than the list names.
std::vector<RankPlan> mixed_ranks(const Topology& topology, const std::vector<GpuId>& gpus,
                                  PlanRequest request, const RangeSet& listed, Warnings& warnings) {
  std::vector<RankPlan> ranks(request.ranks.value_or(listed.ranges().back().last + 1));
  std::vector<RankPlan*> with_gpus;
  for (unsigned rank = 0; rank < ranks.size(); ++rank) {
    if (listed.contains(rank)) with_gpus.push_back(&ranks[rank]);
  }
  if (with_gpus.empty()) {
    warn(warnings, "gpus-idle", "--gpu-ranks names none of the node's {}",
         count_of(ranks.size(), "rank"));
    return {};
  }
  request.ranks = static_cast<unsigned>(with_gpus.size());
  auto rank = with_gpus.begin();
  for (auto& dealt : deal_gpus(topology, gpus, request, warnings))
    (*rank++)->gpus = std::move(dealt);
  return ranks;
}

std::vector<RankPlan> ranks_with_gpus(const Topology& topology, const Visibility& visibility,
                                      const PlanRequest& request, Warnings& warnings) {
  if (request.gpus_per_rank == 0U) return {};
  std::vector<GpuId> gpus = job_gpus(topology, visibility, request.gpu_vendor);
  std::erase_if(
      gpus, [&](GpuId gpu) { return request.gpus && std::ranges::count(*request.gpus, gpu) == 0; });
  if (gpus.empty()) {
    const std::string why = why_no_gpu(topology, visibility);
    if (request.gpus_per_rank || request.gpu_ranks) {
      throw Unsatisfiable{
          fmt::format("this process may use no GPU ({}); leave out {} to run on CPUs", why,
                      request.gpu_ranks ? "--gpu-ranks" : "--gpus-per-rank")};
    }
    if (!topology.gpus().empty()) warn(warnings, "gpus-idle", "the ranks get no GPU: {}", why);
    return {};
  }
  if (request.gpu_ranks) return mixed_ranks(topology, gpus, request, *request.gpu_ranks, warnings);
  std::vector<RankPlan> ranks;
  for (auto& dealt : deal_gpus(topology, gpus, request, warnings))
    ranks.push_back({.gpus = std::move(dealt)});
  return ranks;
}

/// Ranks that have a hardware thread each must not come to share one while others idle.
void require_enough_threads(std::size_t ranks, const CpuSet& usable, const Topology& topology) {
  if (ranks <= usable.size() || ranks > topology.allowed_cpus().size()) return;
  throw Unsatisfiable{
      fmt::format("{} ranks would share {}; raise --threads-per-core, or pass --oversubscribe",
                  ranks, count_of(usable.size(), "hardware thread"))};
}

/// Nor must a reservation make ranks share a core, or a thread, that they would have had alone.
void require_enough_unreserved(std::size_t ranks, const CpuSet& offered, const CpuSet& reserved,
                               const Topology& topology) {
  const CpuSet left = offered - reserved;
  const bool have_cores = ranks <= cores_in(topology, offered);
  const std::size_t units = have_cores ? cores_in(topology, left) : left.size();
  if (ranks <= units || ranks > offered.size()) return;
  throw Unsatisfiable{
      fmt::format("with CPUs {} reserved, {} ranks would share {}; start fewer ranks, or pass "
                  "--oversubscribe",
                  (offered & reserved).to_list(), ranks,
                  count_of(units, have_cores ? "core" : "hardware thread"))};
}

}  // namespace

NumaSet memory_of(const Topology& topology, const RankPlan& rank, std::optional<MemoryKind> kind) {
  if (kind) {
    NumaSet nodes = memory_for(topology, rank.cpus, kind);
    if (!nodes.empty()) return nodes;
    throw Unsatisfiable{fmt::format(
        "this process may use no {}; `locus show` lists the node's memory; leave out --memory-kind",
        describe(*kind))};
  }
  if (auto nodes = overridden_memory(topology, rank.gpus)) return std::move(*nodes);
  if (!rank.cpus.empty()) return memory_for(topology, rank.cpus);
  NumaSet nodes;
  for (const GpuId gpu : rank.gpus) nodes |= memory_for(topology, topology.gpu(gpu));
  return nodes;
}

CpuSet usable_cpus(const Topology& topology, const std::optional<CpuSet>& wanted,
                   Warnings& warnings) {
  const CpuSet& allowed = topology.allowed_cpus();
  if (wanted) require_online(topology, *wanted);
  CpuSet usable = wanted ? *wanted & allowed : allowed;
  if (usable.empty()) {
    throw Unsatisfiable{
        wanted ? fmt::format("this process may use only CPUs {}; name some of those in --cpus",
                             allowed.to_list())
               : "this process may use none of the node's CPUs; check its cpuset"};
  }
  if (wanted && usable != *wanted) {
    warn(warnings, "cpus-left-out", "CPUs {} are left out: this process may not use them",
         (*wanted - allowed).to_list());
  }
  return usable;
}

std::optional<NumaSet> overridden_memory(const Topology& topology, const std::vector<GpuId>& gpus) {
  if (gpus.empty()) return std::nullopt;
  NumaSet all;
  for (const GpuId gpu : gpus) {
    const std::optional<NumaSet>& own = topology.gpu(gpu).pins.memory_nodes;
    if (!own) return std::nullopt;
    all |= *own;
  }
  NumaSet allowed = all & topology.usable().memory_nodes.value_or(all);
  if (allowed.empty() && !all.empty()) return std::nullopt;
  return allowed;
}

Plan place_ranks(const Topology& topology, const Visibility& visibility, const NicChooser& nics,
                 const PlanRequest& request, const Constraints& constraints) {
  check_counts(request);
  Plan plan{.enforcement = request.enforcement, .warnings = topology.facts().warnings};
  if (request.gpus_per_rank != 0U) {
    append(plan.warnings, visibility.warnings);
  }
  plan.ranks = ranks_with_gpus(topology, visibility, request, plan.warnings);

  CpuSet usable;
  std::vector<bool> spilled;
  if (!topology.cpus().empty()) {
    const CpuSet offered = usable_cpus(topology, request.cpus, plan.warnings);
    usable = constraints.narrow(topology, offered);
    spilled = place_cores(topology, usable, request, constraints, plan);
    if (constraints.started && request.enforcement.cpu && !request.oversubscribe) {
      const std::size_t ranks = plan.ranks.size();
      if (request.reserved_cpus)
        require_enough_unreserved(ranks, offered, constraints.reserved_by_option, topology);
      if (request.threads_per_core) require_enough_threads(ranks, usable, topology);
    }
    if (!request.enforcement.cpu) usable = {};  // no node idles for lack of a binding
  } else if (plan.ranks.empty()) {
    plan.ranks.resize(request.ranks.value_or(1));
  }
  spilled.resize(plan.ranks.size());

  const std::vector<NicList> rank_nics = nics.divide(plan.ranks);
  for (unsigned index = 0; index < plan.ranks.size(); ++index) {
    RankPlan& rank = plan.ranks[index];
    rank.rank = rank.local_rank = index;
    rank.host = topology.hostname();
    rank.memory_nodes = memory_of(topology, rank, request.memory_kind);
    for (const Nic* nic : rank_nics[index]) rank.nics.push_back(nic->name);
  }
  const Outcome outcome{topology, visibility, nics, request, usable, spilled};
  add_warnings(outcome, plan);
  if (request.explain) add_reasons(outcome, plan);
  return plan;
}

}  // namespace locus
