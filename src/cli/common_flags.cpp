#include "cli/common_flags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "core/text.hpp"
#include "launch/launcher.hpp"
#include "locus/core/error.hpp"
#include "locus/formats/topology_formats.hpp"
#include "model/affinity.hpp"
#include "model/names.hpp"

namespace locus::cli {
namespace {

constexpr std::array<SwitchName<Transports>, 6> transport_names{
    {{"ucx", &Transports::ucx},
     {"nccl", &Transports::nccl},
     {"cray-mpich", &Transports::cray_mpich},
     {"psm2", &Transports::psm2},
     {"libfabric", &Transports::libfabric},
     {"nvshmem", &Transports::nvshmem}}};

/// A flag whose value lists the switches that are on, or is `all` or `none`.
template <class Switches, std::size_t Count>
void add_switches(Arguments& arguments, const std::string& flag, Switches& target,
                  const std::array<SwitchName<Switches>, Count>& names, const std::string& help) {
  const auto take = [&target, &names](const std::string& given) {
    const std::string list = to_lower(trim(given));
    for (const auto& name : names) target.*name.member = list == "all";
    if (list == "all" || list == "none") return;
    for (const std::string_view word : split(list, ',')) {
      const auto found = std::ranges::find(names, trim(word), &SwitchName<Switches>::word);
      if (found == names.end()) {
        throw BadInput{fmt::format("{} is unknown; give all, none, or some of {}", quote(word),
                                   join(names, ",", [](const auto& name) { return name.word; }))};
      }
      target.*found->member = true;
    }
  };
  arguments.value(flag, "LIST", take, help);
}

/// The words are in the order of the enumeration's values.
template <class Enum, class Target>
void add_enum(Arguments& arguments, const std::string& flag, std::vector<std::string> words,
              Target& target, const std::string& help) {
  arguments.choice(
      flag, std::move(words), [&target](std::size_t index) { target = static_cast<Enum>(index); },
      help);
}

template <class Enum>
std::vector<std::string> all_words() {
  const auto words = words_for(Enum{});
  return {words.begin(), words.end()};
}

}  // namespace

void add_source_flags(Arguments& arguments, Source& source) {
  arguments.group("Source");
  arguments.text(
      "--from", "SOURCE", source.from,
      "In place of this machine: a folder, tarball or snapshot that holds\nsys/; locus or RAPIDS "
      "JSON; hwloc or NCCL XML; the text of\n`nvidia-smi topo -m`; - for stdin; or\nexample:" +
          join(example_names(), "|"));
  arguments.text("--override", "FILE", source.override_file,
                 "A site's corrections, as partial JSON; or a cloud vendor's NCCL\ntopology file");
}

void add_cpus_flag(Arguments& arguments, std::optional<CpuSet>& cpus, const std::string& help) {
  const auto take = [&cpus](const std::string& given) {
    cpus = parse_cpu_list(given);
    if (cpus->empty()) throw BadInput{"'' names no CPU; write a list like 0-3,8"};
  };
  arguments.value("--cpus", "LIST", take, help);
}

void add_nics_flag(Arguments& arguments, NicFilter& filter) {
  const auto take = [&filter](const std::string& given) {
    const bool excludes = trim(given).starts_with('^');
    for (const std::string_view name : split(trim(given).substr(excludes ? 1 : 0), ',')) {
      (excludes ? filter.exclude : filter.include).emplace_back(trim(name));
    }
  };
  arguments.value("--nics", "LIST", take, "Use only these NICs; with a leading ^, all but these");
}

void add_output_flag(Arguments& arguments, std::optional<std::string>& path) {
  arguments.text("-o,--output", "FILE", path, "Write to this file, not to stdout");
}

void add_gpu_vendor_flag(Arguments& arguments, std::optional<GpuVendor>& vendor) {
  add_enum<GpuVendor>(arguments, "--gpu-vendor", all_words<GpuVendor>(), vendor,
                      "Whose GPUs to use on a node that has several kinds");
}

void add_binding_flags(Arguments& arguments, Enforcement& enforcement) {
  add_switches(arguments, "--bind", enforcement, enforced_parts,
               "all (default), none, or some of cpu,memory,gpu,nic");
  add_enum<MemoryPolicy>(arguments, "--memory-policy", all_words<MemoryPolicy>(),
                         enforcement.memory_policy,
                         "strict never falls back on other nodes (default: preferred)");
}

void add_placement_flags(Arguments& arguments, PlanRequest& request) {
  arguments.group("Placement");
  arguments.number("--gpus-per-rank", request.gpus_per_rank, 0, limits::devices,
                   "GPUs for each rank (default: all are divided or shared)");
  arguments.number("--cores-per-rank", request.cores_per_rank, 1, limits::cpus,
                   "Cores for each rank (default: all near it are divided)");
  add_cpus_flag(arguments, request.cpus, "Use only these CPUs, such as 0-15,32-47");
  arguments.flag("--oversubscribe", request.oversubscribe,
                 "Let ranks share cores if there are too few");
  add_enum<Domain>(arguments, "--domain", {"numa", "package"}, request.domain,
                   "What the ranks near a GPU divide (default: numa)");
  add_gpu_vendor_flag(arguments, request.gpu_vendor);
  add_nics_flag(arguments, request.nics);

  arguments.group("Enforcement");
  add_binding_flags(arguments, request.enforcement);
  add_enum<GpuMask>(arguments, "--gpu-mask", {"own", "all"}, request.gpu_mask,
                    "A rank sees its own GPUs (default), or all in local-rank order");
  arguments.flag("--gpu-uuids", request.gpu_uuids, "Write GPU masks as UUIDs, not as indices");
  arguments.flag("--hip-mask", request.hip_mask,
                 "Set HIP_VISIBLE_DEVICES, not ROCR_VISIBLE_DEVICES");
  add_switches(arguments, "--transports", request.transports, transport_names,
               "Whose NIC variables to set: ucx,nccl,cray-mpich,psm2 (default),\nlibfabric, "
               "nvshmem, all or none");
  arguments.flag("--isolated-rails", request.isolated_rails,
                 "A NIC reaches only its own rail: give UCX the whole fabric");
}

void warn_if_one_of_many(const Environment& environment, std::string_view consequence) {
  try {
    const LaunchedRank rank = identify_rank(environment, Surroundings::live(environment));
    // The copy that a rank of `locus exec` starts has resources of its own.
    if (rank.local_rank != 1 || environment.get("LOCUS_LOCAL_RANK") == "1") return;
    warn({fmt::format("a launcher has started this command {} times on this node, and {}",
                      rank.local_size, consequence)});
  } catch (const BadInput&) {
    return;  // these commands do not depend on a launcher's variables
  }
}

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

}  // namespace locus::cli
