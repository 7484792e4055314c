#include "rank/plan_rank.hpp"

#include <algorithm>

#include "config/variant.hpp"
#include "discover/open_source.hpp"
#include "emit/rank_variables.hpp"
#include "locus/core/error.hpp"
#include "place/core_pool.hpp"
#include "rank/earlier_placement.hpp"
#include "rank/job_tuning.hpp"
#include "rank/memory_policy.hpp"
#include "rank/mps.hpp"

namespace locus {
namespace {

/// Most jobs have a rank for each GPU. All ranks make the same guess, so their shares are disjoint.
std::string guess_local_size(const Topology& topology, const Environment& environment,
                             LaunchedRank& rank) {
  const auto gpus = static_cast<unsigned>(resolve_visibility(topology, environment).visible.size());
  rank.local_size = rank.size == 1U ? 1 : std::min(gpus, rank.size.value_or(gpus));
  if (rank.local_rank >= rank.local_size) {
    throw BadInput{
        "LOCAL_RANK is set, but nothing tells how many ranks this node has; set LOCAL_WORLD_SIZE"};
  }
  return fmt::format(
      "nothing tells how many ranks this node has, so locus guesses {}; set "
      "LOCAL_WORLD_SIZE",
      rank.local_size);
}

/// A worker needs no number of its own.
LaunchedRank identify(const RankRequest& request, const ProcessTree& process_tree) {
  try {
    return identify_rank(request.source.environment, process_tree, request.given);
  } catch (const BadInput&) {
    if (!request.gpu) throw;
    return {};
  }
}

/// Without a launcher in between, a rank of `locus run` or `locus tasks` is still that rank.
bool is_rank_of_locus(const RankRequest& request, const LaunchedRank& rank) {
  return rank.launcher == &no_launcher && !request.given.launcher && !request.given.local_rank &&
         !request.plan_file && !request.task_plan &&
         request.source.environment.has("LOCUS_LOCAL_RANK");
}

/// Further options narrow its share; without any, it stays as it is.
void keep_earlier_placement(const RankRequest& request, bool is_whole, BoundRank& bound) {
  auto earlier =
      earlier_placement(request.source.environment, {}, [&] { return bound.topology.value(); });
  if (!earlier) return;
  RankPlan& row = bound.plan.ranks.front();
  row.rank = earlier->rank;
  row.local_rank = earlier->local_rank;
  for (const char* name : rank_number_variables) row.env.erase(name);
  if (is_whole) bound.plan = {{std::move(*earlier)}, no_enforcement};
}

/// Where the launcher shows each rank only its own GPUs, it has counted them too.
bool shares_gpus(const RankContext& context, const PlanRequest& request) {
  const Visibility visibility = resolve_visibility(context.topology, context.environment);
  return ranks_share_gpus(request, context.rank.local_size, visibility.visible.size()) &&
         gpus_of_all_ranks(context.topology, visibility, context.rank, context.environment).empty();
}

void plan_for_worker(RankRequest& request, LaunchTopology node, const JobCpus& job,
                     const CpuSet& inherited, BoundRank& bound) {
  const Environment& environment = request.source.environment;
  if (!request.memory_policy_given)
    defer_to_inherited_policy(request.placement.enforcement, environment);
  const bool may_widen = job.may_divide() && !environment.has("LOCUS_LOCAL_RANK");
  const std::optional<CpuSet> pool = recorded_pool(environment, inherited);
  bound.topology = std::move(node).confined(pool || !may_widen ? pool : job.cpus,
                                            request.placement.enforcement.cpu);
  bound.plan = plan_worker(request, *bound.topology);
}

std::optional<PlanExcerpt> saved_rows(const RankRequest& request, const LaunchedRank& rank,
                                      LaunchTopology& node) {
  if (!request.task_plan) {
    if (!request.plan_file) return std::nullopt;
    return load_plan_rows(*request.plan_file,
                          rows_near(rank, node.described(), request.source.environment));
  }
  PlanExcerpt saved{*request.task_plan, request.task_plan->ranks.size()};
  // Flux has put the rank where the plan says, and may know that host by a name of its own.
  if (rank.launcher == &flux_launcher && rank.rank < saved.size) {
    const std::string here = saved.plan.ranks[rank.rank.value_or(0)].host;
    for (RankPlan& row : saved.plan.ranks) row.host = row.host == here ? "localhost" : row.host;
  }
  return saved;
}

/// Its rows hold the variables for threads and NICs already.
void narrow_saved_plan(const VariantWish& variant, Plan& plan) {
  if (!variant.is_unbound) return;
  variant.narrow(plan.enforcement);
  for (RankPlan& row : plan.ranks)
    std::erase_if(row.env, [](const auto& variable) { return is_users_to_choose(variable.first); });
}

}  // namespace

void plan_rank(RankRequest request, LaunchTopology node, bool keeps_earlier, BoundRank& bound) {
  const Environment& environment = request.source.environment;
  const VariantWish variant = variant_wish(environment);
  variant.narrow(request.placement.enforcement);
  const ProcessTree process_tree = ProcessTree::live(environment);
  LaunchedRank& rank = bound.launched =
      request.launched ? *request.launched : identify(request, process_tree);
  if (!request.launched && undo_plugins_binding(environment, rank)) node.reread_affinity();
  const AffinityFacts masks = AffinityFacts::live(rank, process_tree);
  const JobCpus job = request.task_plan && rank.launcher == &flux_launcher
                          ? JobCpus{masks.inherited}
                          : job_cpus({node.machine(), environment, process_tree, rank, masks});

  if (!request.launched && is_worker(request, [&] { return node.described(); })) {
    plan_for_worker(request, std::move(node), job, masks.inherited, bound);
    return;
  }

  std::optional<PlanExcerpt> saved = saved_rows(request, rank, node);
  if (saved) narrow_saved_plan(variant, saved->plan);
  Enforcement& enforcement = saved ? saved->plan.enforcement : request.placement.enforcement;
  const NumaSet kept_memory =
      request.memory_policy_given ? NumaSet{} : defer_to_inherited_policy(enforcement, environment);
  const Topology& topology =
      bound.topology.emplace(std::move(node).confined(job.cpus, enforcement.cpu));
  const std::string guess =
      rank.knows_local_size ? "" : guess_local_size(topology, environment, rank);

  const RankContext context{topology, environment, rank, masks.inherited, job};
  Plan& plan = bound.plan = saved ? take_own_row(context, *saved)
                                  : plan_own_row(context, request.placement, request.choices);
  if (request.tuning_file) tune_own_row(*request.tuning_file, context, request.shape, plan);
  if (!kept_memory.empty()) plan.ranks.front().memory_nodes = kept_memory;
  if (!guess.empty() && rank.local_rank == 0 && rank.size != 1U)
    warn(plan.warnings, "rank-guessed", "{}", guess);
  bound.has_divided =
      !saved && job.may_divide() && cores_in(topology, topology.allowed_cpus()) >= rank.local_size;
  PlanRequest asked = saved ? read_request(saved->plan.request) : request.placement;
  asked.enforcement = plan.enforcement;
  if (asked.mps && !plan.ranks.front().gpus.empty() && shares_gpus(context, asked))
    bound.mps = std::move(asked);
  if (is_rank_of_locus(request, rank)) keep_earlier_placement(request, keeps_earlier, bound);
}

}  // namespace locus
