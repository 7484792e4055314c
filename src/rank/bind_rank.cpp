#include "rank/bind_rank.hpp"

#include <ranges>

#include "claims/job_rows.hpp"
#include "claims/sharing.hpp"
#include "emit/openmp.hpp"
#include "launch/kernel_binding.hpp"
#include "locus/core/error.hpp"
#include "rank/mps.hpp"
#include "rank/plan_rank.hpp"
#include "rank/receipt.hpp"

namespace locus {
namespace {

/// Whether it asks for something that leaving the rank as it is would not give.
bool makes_demands(const RankRequest& request) {
  const PlanRequest& asked = request.placement;
  const RankOverride& given = request.given;
  return request.gpu || request.plan_file || request.task_plan || request.tuning_file ||
         given.launcher != nullptr || given.local_rank || given.local_size ||
         request.choices.gpu_mask || asked.gpus_per_rank || asked.cores_per_rank || asked.cpus ||
         asked.gpu_vendor || asked.gpu_uuids || !asked.nics.include.empty() ||
         !asked.nics.exclude.empty() || asked.enforcement.memory_policy == MemoryPolicy::strict ||
         asked.reserved_cpus || asked.threads_per_core || asked.gpu_ranks || asked.memory_kind ||
         asked.mps;
}

void mind_others(const RankRequest& request, const Topology& topology, BoundRank& bound) {
  const RankPlan& row = bound.plan.ranks.front();
  const bool has_divided = bound.has_divided && bound.plan.enforcement.cpu;
  if (has_divided || (bound.plan.enforcement.gpu && !row.gpus.empty() && !request.plan_file)) {
    std::string options =
        request.source.from.value_or("") + request.source.override_file.value_or("");
    for (const auto& [name, text] : spell_request(request.placement))
      options += fmt::format(" {}={}", name, text);
    append(bound.plan.warnings,
           require_agreement(request.source.environment, bound.launched, options,
                             has_divided ? row.cpus : CpuSet{}, row.gpus));
  }
  Neighbours neighbours{topology, request.source};
  neighbours.look(false);
  append(bound.plan.warnings, name_holders(neighbours.claims(), row.gpus, row.cpus));
  append(bound.plan.warnings, neighbours.name_unclaimed(row.gpus));
}

Plan unplaced(const BoundRank& bound, const Error& cause) {
  const LaunchedRank& rank = bound.launched;
  RankPlan row{.rank = rank.rank.value_or(rank.local_rank), .local_rank = rank.local_rank};
  if (bound.topology) row.host = bound.topology->hostname();
  return {{std::move(row)},
          no_enforcement,
          {warning_of("not-placed", "this rank is not placed, and may share cores and GPUs: {}",
                      cause.what())}};
}

/// Those that no default can change.
std::set<std::string> fixed_options(const RankRequest& request) {
  std::set<std::string> names = request.given_options;
  if (!request.plan_file) return names;
  for (const RequestOption& option : request_options()) names.emplace(option.name);
  return names;
}

class RankPlanner {
 public:
  explicit RankPlanner(const RankRequest& given) : given_{given} {}

  /// Leaves in `request` what it has planned by.
  BoundRank plan(RankRequest& request) && {
    const Settings defaults = read_defaults();
    request = with_defaults(given_, defaults);
    try {
      plan_with_fewer_if_need_be(defaults, request);
    } catch (const Error& error) {
      const bool names_source = given_.source.from || given_.source.override_file;
      if (makes_demands(given_) || (names_source && !has_read_source_)) throw;
      bound_.plan = unplaced(bound_, error);
    }
    if (bound_.plan.ranks.front().local_rank == 0) append(bound_.plan.warnings, warnings_);
    return std::move(bound_);
  }

 private:
  Settings read_defaults() {
    try {
      return defaults_for(given_, NodeIdentity::of(given_.source));
    } catch (const BadInput& error) {
      if (given_.launched) throw;
      warn(warnings_, "default-unmet", "the ranks are placed without any defaults: {}",
           error.what());
      return {};
    }
  }

  void attempt(const RankRequest& request) {
    bound_ = {};
    LaunchTopology node{request.source, request.tuning_file ? Detail::full : Detail::placement};
    has_read_source_ = true;
    const auto is_about_warnings = [](const std::string& name) {
      return name == "quiet" || name == "ignore";
    };
    const bool is_plain =
        std::ranges::all_of(given_.given_options, is_about_warnings) && !given_.tuning_file;
    plan_rank(request, std::move(node), is_plain, bound_);
  }

  /// The cause, if it fails.
  std::optional<std::string> try_with(const Settings& defaults) {
    try {
      attempt(with_defaults(given_, defaults));
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void plan_with_fewer_if_need_be(const Settings& defaults, RankRequest& request) {
    try {
      attempt(request);
      return;
    } catch (const Error&) {
      if (defaults.empty() || try_with({})) throw;
    }
    // The table starts with the numbers of GPUs and cores, which are the first to give way.
    Settings kept;
    RankRequest unused;
    const std::vector<Option> options =
        configurable(unused.source.override_file, unused.placement, unused.warnings);
    for (const Option& option : std::views::reverse(options)) {
      const auto setting = defaults.find(option.name);
      if (setting == defaults.end()) continue;
      kept.insert(*setting);
      if (const auto cause = try_with(kept)) {
        kept.erase(setting->first);
        warn(warnings_, "default-unmet", "the default for {} ({}) is passed over: {}",
             setting->first, setting->second.origin, *cause);
      }
    }
    request = with_defaults(given_, kept);
    attempt(request);
  }

  const RankRequest& given_;
  BoundRank bound_;
  Warnings warnings_;
  bool has_read_source_ = false;
};

}  // namespace

BoundRank place_this_rank(const RankRequest& given) {
  RankRequest request;
  BoundRank bound = RankPlanner{given}.plan(request);
  Plan& plan = bound.plan;
  RankPlan& row = plan.ranks.front();
  if (bound.topology && !request.task_plan && !request.launched)
    mind_others(request, *bound.topology, bound);
  Warnings refusals;
  try {
    // Before the binding, which the daemon would inherit.
    if (bound.mps && bound.topology)
      row.env.merge(join_mps(*bound.topology, *bound.mps, request.source.environment));
  } catch (const Error& error) {
    if (given.placement.mps || given.plan_file) throw;
    warn(refusals, "default-unmet", "the ranks run without MPS: {}", error.what());
  }
  try {
    append(refusals, bind_this_thread(binding_of(row, plan.enforcement)));
  } catch (const SystemError& error) {
    if (makes_demands(given)) throw;
    plan.enforcement.cpu = plan.enforcement.memory = false;
    for (const std::string_view name : thread_variables) row.env.erase(std::string{name});
    warn(refusals, "binding-incomplete", "{}", error.what());
  }
  if (row.local_rank == 0) {
    append(plan.warnings, refusals);
    send_receipt(given.source.environment, fixed_options(given), plan.warnings);
  }
  plan.warnings = request.warnings.wanted(std::move(plan.warnings));
  return bound;
}

}  // namespace locus
