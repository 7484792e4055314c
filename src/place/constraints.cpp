#include "place/constraints.hpp"

#include "core/text.hpp"
#include "locus/core/error.hpp"
#include "os/input.hpp"
#include "place/core_pool.hpp"

namespace locus {
namespace {

/// The value is a list, or names a file whose first list counts (LLNL/mpibind, src/utils.c).
std::optional<RangeSet> mpibind_ids(std::string_view value) {
  if (auto ids = RangeSet::from_list(value, limits::cpus)) return ids;
  const std::string text = read_if_possible(std::string{trim(value)});
  for (const std::string_view line : split(text, '\n')) {
    if (auto ids = RangeSet::from_list(line, limits::cpus); ids && ids->size() != 0) return ids;
  }
  return std::nullopt;
}

CpuSet reserved_by_mpibind(const Environment& environment, const Topology& topology) {
  const auto value = environment.get("MPIBIND_RESTRICT");
  const auto ids = value ? mpibind_ids(*value) : std::nullopt;
  if (!ids) return {};
  CpuSet kept;
  if (environment.get("MPIBIND_RESTRICT_TYPE") == "mem") {
    for (const NumaNode& node : topology.numa_nodes()) {
      if (ids->contains(node.id.value)) kept |= node.cpus | node.near_cpus;
    }
  } else {
    kept = CpuSet{*ids};
  }
  return kept.empty() ? CpuSet{} : topology.cpus() - kept;
}

std::optional<unsigned> slurm_threads_per_core(const Environment& environment) {
  const auto threads = parse_number(environment.get("SLURM_THREADS_PER_CORE").value_or(""));
  if (threads > 0U) return threads;
  return environment.get("SLURM_HINT") == "nomultithread" ? std::optional{1U} : std::nullopt;
}

/// A site's list may name threads that this node has turned off.
CpuSet whole_cores(const Topology& topology, const CpuSet& cpus) {
  if (!topology.cpus().empty() && !cpus.intersects(topology.cpus())) {
    throw BadInput{
        fmt::format("--reserve-cpus names {}, but the node has CPUs {}; correct the list",
                    cpus.to_list(), topology.cpus().to_list())};
  }
  CpuSet whole;
  for (const CpuSet& core : cores_or_guess(topology)) {
    if (core.intersects(cpus)) whole |= core;
  }
  return whole;
}

}  // namespace

CpuSet Constraints::narrow(const Topology& topology, const CpuSet& cpus) const {
  CpuSet left = cpus - reserved_by_option;
  if (left.empty() && !cpus.empty()) {
    throw Unsatisfiable{
        fmt::format("this process may use only CPUs {}, whose cores are all reserved by "
                    "--reserve-cpus; ask for others",
                    cpus.to_list())};
  }
  if (!reserved.contains(left)) left = left - reserved;
  if (!threads_per_core) return left;
  CpuSet later_threads;
  for (const CpuSet& core : cores_or_guess(topology)) {
    const std::vector<CpuId> threads = (core & left).ids();
    for (std::size_t index = *threads_per_core; index < threads.size(); ++index)
      later_threads.insert(threads[index]);
  }
  return left - later_threads;
}

Constraints constraints_in(const Environment& environment, const Topology& topology,
                           const PlanRequest& request) {
  std::optional<unsigned> threads = slurm_threads_per_core(environment);
  if (request.threads_per_core)
    threads = std::min(*request.threads_per_core, threads.value_or(limits::cpus));
  const auto excluded =
      CpuSet::from_list(environment.get("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST").value_or(""));
  return {.reserved = reserved_by_mpibind(environment, topology) | excluded.value_or(CpuSet{}),
          .reserved_by_option =
              request.reserved_cpus ? whole_cores(topology, *request.reserved_cpus) : CpuSet{},
          .threads_per_core = threads,
          .one_numa_node = equal_ignoring_case(
              trim(environment.get("MPICH_OFI_NIC_POLICY").value_or("")), "NUMA")};
}

}  // namespace locus
