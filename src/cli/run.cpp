// `locus run`: starts the ranks of one node.
#include "claims/sharing.hpp"
#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "rank/job_tuning.hpp"
#include "rank/launch_topology.hpp"
#include "rank/memory_policy.hpp"
#include "rank/mps.hpp"
#include "supervise/job.hpp"

namespace locus::cli {
namespace {

bool shares_a_gpu(const Plan& plan) {
  std::set<GpuId> seen;
  return std::ranges::any_of(plan.ranks, [&](const RankPlan& rank) {
    return std::ranges::any_of(rank.gpus, [&](GpuId gpu) { return !seen.insert(gpu).second; });
  });
}

}  // namespace

int run_command(Arguments& arguments, const Environment& environment) {
  PlanRequest request;
  Source source;
  std::optional<std::string> tuning_file;
  Job job{.environment = environment, .report = report};
  add_ranks_flag(arguments, request.ranks, limits::ranks_per_node,
                 "Ranks (default: one per GPU, else one per NUMA node)");
  arguments.flag("--tag-output", job.tag_output, "Put [RANK] before each line of output");
  add_tuning_flag(arguments, tuning_file);
  add_source_flags(arguments, environment, source);
  add_placement_flags(arguments, request);
  job.command = arguments.parse_with_command();
  take_defaults(arguments, source, &request);
  take_variant(arguments, environment, request);

  if (!names_memory(arguments)) defer_to_inherited_policy(request.enforcement, environment);
  const Topology topology =
      LaunchTopology{source, tuning_file ? Detail::full : Detail::placement}.confined(
          {}, request.enforcement.cpu);
  Neighbours neighbours{topology, source};
  Plan plan = plan_among(neighbours, topology, request, environment);
  job.environment = environment.with(neighbours.variables());
  if (request.mps && shares_a_gpu(plan))
    job.environment = job.environment.with(join_mps(topology, request, environment));
  if (tuning_file) tune_job(*tuning_file, topology, environment, plan);
  arguments.warn(plan.warnings);
  arguments.warn(warnings_if_one_of_many(
      environment, "the copies may share cores and GPUs; use `locus exec` under a launcher"));
  job.warnings = arguments.warning_filter();
  return run_job(plan, job);
}

}  // namespace locus::cli
