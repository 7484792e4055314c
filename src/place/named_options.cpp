#include "place/named_options.hpp"

namespace locus {
namespace {

template <class Enum, class Target>
TakeValue word_into(Target& target) {
  return choice_into<Enum>(target, all_words<Enum>());
}

template <class Switches>
TakeValue switches_into(Switches& target) {
  return [&target](std::string_view text) { read_switches(text, target); };
}

}  // namespace

std::vector<Option> options_of(PlanRequest& request) {
  return {{"gpus-per-rank", number_into(request.gpus_per_rank, 0, limits::devices)},
          {"cores-per-rank", number_into(request.cores_per_rank, 1, limits::cpus)},
          {"cpus", parsed_into(request.cpus, read_cpu_list)},
          {"oversubscribe", yes_or_no_into(request.oversubscribe)},
          {"domain", word_into<Domain>(request.domain)},
          {"gpu-vendor", word_into<GpuVendor>(request.gpu_vendor)},
          {"nics", parsed_into(request.nics, read_nic_filter)},
          {"bind", switches_into(request.enforcement)},
          {"memory-policy", word_into<MemoryPolicy>(request.enforcement.memory_policy)},
          {"gpu-mask", word_into<GpuMask>(request.gpu_mask)},
          {"gpu-uuids", yes_or_no_into(request.gpu_uuids)},
          {"hip-mask", yes_or_no_into(request.hip_mask)},
          {"transports", switches_into(request.transports)},
          {"isolated-rails", yes_or_no_into(request.isolated_rails)}};
}

}  // namespace locus
