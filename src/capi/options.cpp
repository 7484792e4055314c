#include "capi/options.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"

namespace locus::capi {
namespace {

TakeValue number_into(std::optional<unsigned>& target, unsigned least, unsigned most) {
  return [&target, least, most](std::string_view text) { target = read_count(text, least, most); };
}

TakeValue yes_or_no_into(bool& target) { return choice_into<bool>(target, {"no", "yes"}); }

template <class Enum, class Target>
TakeValue word_into(Target& target) {
  return choice_into<Enum>(target, all_words<Enum>());
}

template <class Switches>
TakeValue switches_into(Switches& target) {
  return [&target](std::string_view text) { read_switches(text, target); };
}

}  // namespace

void read_options(const char* const* given, std::initializer_list<Option> known) {
  std::set<std::string_view> seen;
  for (; given && *given; given += 2) {
    const std::string_view name = given[0];
    const Option* option = std::ranges::find(known, name, &Option::name);
    if (option == known.end()) {
      throw BadInput{fmt::format("{} is no option of this function, which takes {}", quote(name),
                                 join(known, ", ", [](const Option& one) { return one.name; }))};
    }
    try {
      if (!given[1]) throw BadInput{"its value is missing; give names and values in turn"};
      if (!seen.insert(name).second) throw BadInput{"it is given more than once"};
      option->take(given[1]);
    } catch (const BadInput& error) {
      throw BadInput{fmt::format("option {}: {}", name, error.what())};
    }
  }
}

PlanRequest plan_request_from(const char* const* options) {
  PlanRequest request;
  Enforcement& enforcement = request.enforcement;
  read_options(options, {{"gpus-per-rank", number_into(request.gpus_per_rank, 0, limits::devices)},
                         {"cores-per-rank", number_into(request.cores_per_rank, 1, limits::cpus)},
                         {"cpus", parsed_into(request.cpus, read_cpu_list)},
                         {"oversubscribe", yes_or_no_into(request.oversubscribe)},
                         {"domain", word_into<Domain>(request.domain)},
                         {"gpu-vendor", word_into<GpuVendor>(request.gpu_vendor)},
                         {"nics", parsed_into(request.nics, read_nic_filter)},
                         {"bind", switches_into(enforcement)},
                         {"memory-policy", word_into<MemoryPolicy>(enforcement.memory_policy)},
                         {"gpu-mask", word_into<GpuMask>(request.gpu_mask)},
                         {"gpu-uuids", yes_or_no_into(request.gpu_uuids)},
                         {"hip-mask", yes_or_no_into(request.hip_mask)},
                         {"transports", switches_into(request.transports)},
                         {"isolated-rails", yes_or_no_into(request.isolated_rails)}});
  return request;
}

}  // namespace locus::capi
