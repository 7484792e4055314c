#include "options/request_options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"

namespace locus {
namespace {

using OptionValue = RequestOption::Value;

/// `part` gives the option's part of a request: a pointer to a member, or a function.
template <class Part, class Read, class Spell>
OptionValue option_value(std::string placeholder, Part part, Read read, Spell spell) {
  return {
      std::move(placeholder),
      [=](PlanRequest& request, std::string_view text) {
        if (!is_default_word(text)) return read(text, std::invoke(part, request));
        PlanRequest usual;
        std::invoke(part, request) = std::invoke(part, usual);
      },
      [=](const PlanRequest& request) -> std::string { return spell(std::invoke(part, request)); }};
}

OptionValue count_in(std::optional<unsigned> PlanRequest::* part, unsigned least, unsigned most) {
  return option_value(
      "N", part, [=](std::string_view text, auto& count) { count = read_count(text, least, most); },
      [](const auto& count) { return count ? std::to_string(*count) : ""; });
}

OptionValue switch_in(bool PlanRequest::* part) {
  return option_value(
      "", part, [](std::string_view text, bool& on) { yes_or_no_into(on)(text); },
      [](bool on) { return on ? "yes" : "no"; });
}

template <class Enum, class Part>
OptionValue word_in(Part part) {
  return option_value(
      join(words_for(Enum{}), "|"), part,
      [](std::string_view text, auto& value) { choice_into<Enum>(value, all_words<Enum>())(text); },
      [](std::optional<Enum> value) { return value ? std::string{word_for(*value)} : ""; });
}

template <class Part>
OptionValue switches_in(Part part) {
  return option_value(
      "LIST", part, [](std::string_view text, auto& switches) { read_switches(text, switches); },
      [](const auto& switches) { return spell_switches(switches); });
}

OptionValue cpus_in(std::optional<CpuSet> PlanRequest::* part) {
  return option_value(
      "LIST", part, [](std::string_view text, auto& cpus) { cpus = read_cpu_list(text); },
      [](const auto& cpus) { return cpus ? cpus->to_list() : ""; });
}

OptionValue nics_in(NicFilter PlanRequest::* part) {
  return option_value(
      "LIST", part, [](std::string_view text, NicFilter& nics) { nics = read_nic_filter(text); },
      [](const NicFilter& nics) {
        return nics.include.empty() ? "^" + join(nics.exclude, ",") : join(nics.include, ",");
      });
}

OptionValue cores_or_equal() {
  return {"N|equal",
          [](PlanRequest& request, std::string_view text) {
            request.equal_cores = equal_ignoring_case(trim(text), "equal");
            request.cores_per_rank.reset();
            if (!request.equal_cores && !is_default_word(text))
              request.cores_per_rank = read_count(text, 1, limits::cpus);
          },
          [](const PlanRequest& request) -> std::string {
            if (request.cores_per_rank) return std::to_string(*request.cores_per_rank);
            return request.equal_cores ? "equal" : "";
          }};
}

OptionValue ranks_in(std::optional<RangeSet> PlanRequest::* part) {
  const auto read = [](std::string_view text, auto& ranks) {
    ranks = RangeSet::from_list(text, limits::ranks_per_node);
    if (!ranks || ranks->size() == 0)
      throw BadInput{
          fmt::format("{} is no list of local ranks; write one like 0-3,8", quote(text))};
  };
  return option_value("LIST", part, read,
                      [](const auto& ranks) { return ranks ? ranks->to_list() : ""; });
}

/// Far memory cannot be asked for.
OptionValue near_memory_in(std::optional<MemoryKind> PlanRequest::* part) {
  return option_value(
      "dram|hbm", part,
      [](std::string_view text, auto& kind) {
        choice_into<MemoryKind>(kind, {"dram", "hbm"})(text);
      },
      [](const auto& kind) { return kind ? std::string{word_for(*kind)} : ""; });
}

}  // namespace

std::span<const RequestOption> request_options() {
  using enum RequestOption::Group;
  using enum RequestOption::Scope;
  static const auto table = std::to_array<RequestOption>({
      {"gpus-per-rank", placement, plans, count_in(&PlanRequest::gpus_per_rank, 0, limits::devices),
       "GPUs for each rank (default: all are divided or shared)"},
      {"cores-per-rank", placement, plans, cores_or_equal(),
       "Cores for each rank (default: all near it are divided); equal is\nthe most that every rank "
       "can have"},
      {"gpu-ranks", placement, plans, ranks_in(&PlanRequest::gpu_ranks),
       "The local ranks that get GPUs; the others get only cores"},
      {"cpus", placement, plans_and_tasks, cpus_in(&PlanRequest::cpus),
       "Use only these CPUs, such as 0-15,32-47"},
      {"reserve-cpus", placement, plans_and_tasks, cpus_in(&PlanRequest::reserved_cpus),
       "Leave the whole cores of these CPUs alone"},
      {"threads-per-core", placement, plans_and_tasks,
       count_in(&PlanRequest::threads_per_core, 1, limits::cpus),
       "Use only the first N hardware threads of each core"},
      {"oversubscribe", placement, plans, switch_in(&PlanRequest::oversubscribe),
       "Let ranks share cores if there are too few"},
      {"domain", placement, plans, word_in<Domain>(&PlanRequest::domain),
       "What the ranks near a GPU divide (default: numa); gpu is that\nGPU's own share of its NUMA "
       "node; neighbours adds idle nodes"},
      {"memory-kind", placement, plans_and_tasks, near_memory_in(&PlanRequest::memory_kind),
       "Take the nearest memory of this kind (default: the cores' own)"},
      {"gpu-vendor", placement, plans_and_tasks, word_in<GpuVendor>(&PlanRequest::gpu_vendor),
       "Whose GPUs to use on a node that has several kinds"},
      {"nics", placement, plans_and_tasks, nics_in(&PlanRequest::nics), nics_help},
      {"bind", enforcement, plans_and_tasks, switches_in(&PlanRequest::enforcement),
       "all (default), none, or some of cpu,memory,gpu,nic"},
      {"memory-policy", enforcement, plans_and_tasks,
       word_in<MemoryPolicy>(
           [](auto& request) -> auto& { return request.enforcement.memory_policy; }),
       "strict never falls back on other nodes; interleave goes round the\nrank's nodes (default: "
       "preferred)"},
      {"pin-threads", enforcement, plans_and_tasks, switch_in(&PlanRequest::pin_threads),
       "Put one OpenMP thread on each core; with --threads-per-core,\non each hardware thread"},
      {"spare-cores", enforcement, plans_and_tasks,
       count_in(&PlanRequest::spare_cores, 0, limits::cpus),
       "Give OpenMP no thread on N of each rank's cores"},
      {"gpu-mask", enforcement, plans, word_in<GpuMask>(&PlanRequest::gpu_mask),
       "A rank sees its own GPUs (default), or all in local-rank order"},
      {"gpu-uuids", enforcement, plans_and_tasks, switch_in(&PlanRequest::gpu_uuids),
       "Write GPU masks as UUIDs, not as indices"},
      {"hip-mask", enforcement, plans_and_tasks, switch_in(&PlanRequest::hip_mask),
       "Set HIP_VISIBLE_DEVICES, not ROCR_VISIBLE_DEVICES"},
      {"mps", enforcement, plans_and_tasks, switch_in(&PlanRequest::mps),
       "Start NVIDIA's MPS daemon where ranks share a GPU"},
      {"transports", enforcement, plans_and_tasks, switches_in(&PlanRequest::transports),
       "Whose NIC variables to set: cray-mpich (default), ucx, nccl, psm2,\nlibfabric, nvshmem, "
       "all or none"},
      {"isolated-rails", enforcement, plans_and_tasks, switch_in(&PlanRequest::isolated_rails),
       "A NIC reaches only its own rail: list the whole fabric for UCX"},
  });
  return table;
}

std::vector<Option> options_of(PlanRequest& request, RequestOption::Scope user) {
  std::vector<Option> options;
  for (const RequestOption& option : request_options()) {
    if (!option.applies_to(user)) continue;
    options.push_back(
        {option.name,
         [&request, &option](std::string_view text) { option.value.read(request, text); },
         option.value.placeholder});
  }
  return options;
}

std::vector<Option> options_of(WarningFilter& filter, std::vector<std::string> more_ids) {
  const auto ignore = [&filter, more = std::move(more_ids)](std::string_view text) {
    std::vector<std::string> ids = more;
    for (const WarningKind& kind : warning_kinds) ids.emplace_back(kind.id);
    for (const std::string_view id : read_list(text)) filter.ignored.insert(read_id(id, ids));
  };
  return {{"ignore", ignore, "ID", "Leave out the warnings with this id; may be repeated"},
          {"quiet", yes_or_no_into(filter.quiet), "", "Leave out all warnings"}};
}

void read_option(const std::vector<Option>& known, std::string_view name, std::string_view text) {
  const auto option = std::ranges::find(known, name, &Option::name);
  if (option == known.end()) {
    throw BadInput{fmt::format("{} is no option of this function, which takes {}", quote(name),
                               join(known, ", ", [](const Option& one) { return one.name; }))};
  }
  try {
    option->take(text);
  } catch (const BadInput& error) {
    throw BadInput{fmt::format("option {}: {}", name, error.what())};
  }
}

OptionTexts spell_request(const PlanRequest& request) {
  OptionTexts texts;
  for (const RequestOption& option : request_options()) {
    std::string text = option.value.spell(request);
    if (text != option.value.spell({})) texts.emplace(option.name, std::move(text));
  }
  return texts;
}

PlanRequest read_request(const OptionTexts& options) {
  PlanRequest request;
  for (const RequestOption& option : request_options()) {
    const auto given = options.find(std::string{option.name});
    try {
      if (given != options.end()) option.value.read(request, given->second);
    } catch (const BadInput& error) {
      throw BadInput{fmt::format("the plan's request.{}: {}", option.name, error.what())};
    }
  }
  return request;
}

}  // namespace locus
