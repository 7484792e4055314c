// C's plans, and binding by them.
#include "capi/border.hpp"
#include "capi/topology.hpp"
#include "config/variant.hpp"
#include "locus/emit/make_plan.hpp"
#include "locus/launch/binding.hpp"
#include "locus/rank/this_process.hpp"
#include "options/request_options.hpp"
#include "rank/receipt.hpp"

using namespace locus;
using namespace locus::capi;

namespace {

template <class Id>
std::vector<int> numbers_of(const std::vector<Id>& ids) {
  std::vector<int> numbers;
  numbers.reserve(ids.size());
  for (const Id id : ids) numbers.push_back(static_cast<int>(id.value));
  return numbers;
}

/// The record points into `rank` too.
locus_rank record_of(const RankPlan& rank, Storage& storage) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : rank.env) {
    names.push_back(name.c_str());
    values.push_back(value ? value->c_str() : nullptr);
  }
  return {.local_rank = static_cast<int>(rank.local_rank),
          .cpulist = storage.keep(rank.cpus.to_list()),
          .cpu_count = rank.cpus.size(),
          .cpus = storage.keep(numbers_of(rank.cpus.ids())),
          .memory_node_count = rank.memory_nodes.size(),
          .memory_nodes = storage.keep(numbers_of(rank.memory_nodes.ids())),
          .gpu_count = rank.gpus.size(),
          .gpus = storage.keep(numbers_of(rank.gpus)),
          .nic_count = rank.nics.size(),
          .nics = storage.keep_list(rank.nics),
          .variable_count = rank.env.size(),
          .variable_names = storage.keep(std::move(names)),
          .variable_values = storage.keep(std::move(values)),
          .device = rank.device ? static_cast<int>(rank.device->value) : LOCUS_NONE};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the C interface's
struct locus_plan : Pinned {
  explicit locus_plan(Plan made, const WarningFilter& filter = {})
      : plan{std::move(made)}, warnings{storage.keep_warnings(filter.wanted(plan.warnings))} {
    for (const RankPlan& rank : plan.ranks) records.push_back(record_of(rank, storage));
  }

  Plan plan;
  Storage storage;
  const char* const* warnings;
  std::vector<locus_rank> records;
};

locus_status locus_make_plan(const locus_topology* topology, int ranks, const char* const* options,
                             char* const* environment, locus_plan** plan) {
  return produce(plan, [&] {
    PlanRequest request;
    WarningFilter filter = read_options(options, options_of(request));
    Source source{.environment = environment_from(environment)};
    take_defaults(options, NodeIdentity::of(node_of(topology)), source, request, filter);
    // For locus_bind, which has no environment.
    variant_wish(source.environment).narrow(request.enforcement);
    std::set<std::string> given;
    for (const auto& [name, text] : option_texts(options)) given.insert(name);
    send_receipt(source.environment, given);
    request.ranks = optional_number(ranks, 1, limits::ranks_per_node, "the number of ranks");
    return new locus_plan{make_plan(node_of(topology), request, source.environment), filter};
  });
}

size_t locus_rank_count(const locus_plan* plan) { return record_count(plan); }

const locus_rank* locus_rank_at(const locus_plan* plan, size_t local_rank) {
  return record_at(plan, local_rank, "rank");
}

const char* const* locus_plan_warnings(const locus_plan* plan) {
  return look_up([&] { return required(plan, "the plan")->warnings; });
}

void locus_plan_free(locus_plan* plan) { delete plan; }

locus_status locus_bind(const locus_plan* plan, size_t local_rank, char** warning) {
  if (warning) *warning = nullptr;
  return guarded([&] {
    const Plan& made = required(plan, "the plan")->plan;
    require_below(local_rank, made.ranks.size(), "rank");
    const auto refusals = bind_this_thread(binding_of(made.ranks[local_rank], made.enforcement));
    if (warning && !refusals.empty()) *warning = malloc_copy(join(refusals, "; "));
  });
}

locus_status locus_bind_rank(const char* const* options, locus_plan** plan) {
  return produce(plan, [&] { return new locus_plan{bind_rank(option_texts(options))}; });
}
