#include "cli/shown_plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/common_flags.hpp"
#include "core/text.hpp"
#include "discover/input.hpp"
#include "locus/emit/make_plan.hpp"
#include "locus/formats/plan_json.hpp"

namespace locus::cli {
namespace {

std::vector<std::string> new_plan_groups() { return {"New plan", "Placement", "Enforcement"}; }

/// By default the node's own ranks, else those of the plan's first host.
void keep_one_host(const Topology& topology, const std::optional<std::string>& wanted, Plan& plan) {
  const auto has = [&](const std::string& host) {
    return std::ranges::count(plan.ranks, host, &RankPlan::host) != 0;
  };
  const std::string first = plan.ranks.front().host;
  const std::string host = wanted.value_or(has(topology.hostname()) ? topology.hostname() : first);
  if (!has(host)) {
    throw BadInput{fmt::format("it has no rank on {}; give a host of it, such as {}", quote(host),
                               quote(first))};
  }
  const auto others =
      std::erase_if(plan.ranks, [&](const RankPlan& rank) { return rank.host != host; });
  if (others != 0 && !wanted)
    plan.warnings.push_back(
        fmt::format("only the ranks on {} are shown; --host chooses", quote(host)));
}

void require_on_node(const Topology& topology, const RankPlan& rank) {
  const auto refuse = [&](std::string_view what) {
    throw BadInput{fmt::format(
        "rank {} uses {}, which this node lacks; give --from the node that the plan was made for",
        rank.rank, what)};
  };
  if (!topology.cpus().contains(rank.cpus))
    refuse(name_all("CPU", (rank.cpus - topology.cpus()).numbers()));
  for (const NumaId node : rank.memory_nodes.ids()) {
    if (!topology.find_numa_node(node)) refuse(fmt::format("NUMA node {}", node.value));
  }
  for (const GpuId gpu : rank.gpus) {
    if (gpu.value >= topology.gpus().size()) refuse(fmt::format("GPU {}", gpu.value));
  }
  for (const std::string& nic : rank.nics) {
    if (!topology.find_nic(nic)) refuse(quote(nic));
  }
}

}  // namespace

ShownPlan::ShownPlan(Arguments& arguments) : arguments_{arguments} {
  arguments.group("Saved plan");
  arguments.text("--plan", "FILE", file_, "Show this plan, from `locus plan --format json`");
  arguments.group("New plan");
  arguments.flag("--with-plan", with_plan_,
                 "Show what `locus run` would do; each flag below implies it");
  add_ranks_flag(arguments, request_.ranks, limits::ranks_per_node,
                 "Ranks (default: one per GPU, else one per NUMA node)");
  add_placement_flags(arguments, request_);
}

void ShownPlan::refuse_beside(std::string_view flag) const {
  arguments_.refuse_groups({"Saved plan"}, flag);
  arguments_.refuse_groups(new_plan_groups(), flag);
}

Plan ShownPlan::load(const Topology& topology, const std::optional<std::string>& host,
                     bool with_reasons, const Environment& environment) const {
  if (!file_) {
    if (host) throw BadInput{"--host chooses from a file; add --plan or --journal"};
    if (!arguments_.given_in(new_plan_groups())) return {};
    PlanRequest request = request_;
    request.explain = with_reasons;
    return make_plan(topology, request, environment);
  }
  arguments_.refuse_groups(new_plan_groups(), "--plan");
  return parse_input(*file_, limits::plan_file_bytes, [&](std::string_view text) {
    Plan plan = parse_plan(text);
    keep_one_host(topology, host, plan);
    for (RankPlan& rank : plan.ranks) {
      require_on_node(topology, rank);
      if (!with_reasons) rank.reasons.clear();
    }
    return plan;
  });
}

}  // namespace locus::cli
