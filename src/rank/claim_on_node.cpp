// Places a claim's command, as bind_rank does a rank.
#include "config/variant.hpp"
#include "discover/open_source.hpp"
#include "locus/core/error.hpp"
#include "rank/bind_rank.hpp"
#include "rank/launch_topology.hpp"
#include "rank/memory_policy.hpp"
#include "rank/mps.hpp"
#include "rank/receipt.hpp"

namespace locus {

HeldClaim claim_on_node(const RankRequest& given, const ClaimRequest& claim) {
  const RankRequest request =
      with_defaults(given, defaults_for(given, NodeIdentity::of(given.source)));
  const Source& source = request.source;
  if (source.from && !source.environment.has(claims_folder_variable)) {
    throw BadInput{fmt::format(
        "claims on a machine given by --from need a ledger of their own; set {} to a folder",
        claims_folder_variable)};
  }
  PlanRequest placement = request.placement;
  variant_wish(source.environment).narrow(placement.enforcement);
  send_receipt(source.environment, given.given_options);
  if (!request.memory_policy_given)
    defer_to_inherited_policy(placement.enforcement, source.environment);
  // One GPU is chosen by its links too, so as not to break up a linked pair.
  const Detail detail =
      claim.gpus.value_or(claim.cores ? 0 : 1) == 0 ? Detail::placement : Detail::full;
  const Topology topology = LaunchTopology{source, detail}.confined({}, placement.enforcement.cpu);
  HeldClaim held =
      wait_for_claim(topology, *tree_for_programs(source), placement, source.environment, claim);
  held.plan.warnings = request.warnings.wanted(std::move(held.plan.warnings));
  // The command may start any number of processes on its GPUs, so only its own flag tells of
  // sharing.
  EnvironmentChanges& variables = held.plan.ranks.front().env;
  if (given.placement.mps)
    variables.merge(join_mps(topology, placement, source.environment.with(variables)));
  return held;
}

}  // namespace locus
