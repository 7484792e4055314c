#include "launch/live_rank.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"
#include "model/affinity.hpp"

namespace locus {

Topology load_for_launch(const Source& source, const std::optional<CpuSet>& job_cpus,
                         Detail detail) {
  Topology topology = load_topology(source, detail);
  if (!source.from && job_cpus.value_or(topology.allowed_cpus()) == topology.allowed_cpus())
    return topology;
  NodeFacts facts = topology.facts();
  if (!source.from) {
    facts.allowed_cpus = job_cpus;
    return Topology{std::move(facts)};
  }
  const Topology here = discover();
  const CpuSet allowed = job_cpus.value_or(here.allowed_cpus());
  facts.allowed_cpus = topology.allowed_cpus() & allowed;
  if (!facts.cpus.empty() && facts.allowed_cpus->empty()) {
    throw Unsatisfiable{
        fmt::format("{} allows CPUs {}, but this process may use only {}; leave out --from",
                    quote(*source.from), topology.allowed_cpus().to_list(), allowed.to_list())};
  }
  const NumaSet memory = here.facts().allowed_memory.value_or(memory_for(here, here.cpus()));
  facts.allowed_memory = facts.allowed_memory.value_or(memory) & memory;
  if (here.facts().cpu_quota) facts.cpu_quota = here.facts().cpu_quota;
  return Topology{std::move(facts)};
}

LiveRank::LiveRank(const Environment& environment, const RankOverride& given, const Source& source,
                   Detail detail)
    : environment_{environment},
      rank_{identify_rank(environment, Surroundings::live(environment), given)},
      masks_{AffinityFacts::live(rank_)},
      job_cpus_{job_cpus(rank_, environment, masks_)},
      topology_{load_for_launch(source, job_cpus_, detail)} {}

}  // namespace locus
