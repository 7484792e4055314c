#include "cli/common_flags.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "config/variant.hpp"
#include "core/text.hpp"
#include "launcher/launcher.hpp"
#include "locus/core/error.hpp"
#include "locus/formats/topology_formats.hpp"
#include "rank/bind_rank.hpp"
#include "rank/receipt.hpp"

namespace locus::cli {

void add_source_flags(Arguments& arguments, const Environment& environment, Source& source) {
  source.environment = environment;
  arguments.group("Source");
  arguments.text(
      "--from", "SOURCE", source.from,
      "In place of this machine: a folder, tarball or snapshot that holds\nsys/; locus or RAPIDS "
      "JSON; hwloc or NCCL XML; the text of\n`nvidia-smi topo -m` or `rocm-smi --showtopo`; - for "
      "stdin; or\nexample:" +
          join(example_names(), "|"));
  arguments.text("--override", "FILE", source.override_file,
                 "A site's corrections, as partial JSON; or a cloud vendor's NCCL\ntopology file");
}

void add_ranks_flag(Arguments& arguments, std::optional<unsigned>& ranks, unsigned most,
                    const std::string& help) {
  const auto take = [&ranks, most](const std::string& given) {
    if (given == "p") throw BadInput{"-np is mpirun's flag; write -n"};
    ranks = read_count(given, 1, most);
  };
  arguments.value("-n,--ranks", "N", take, help);
}

void add_cpus_flag(Arguments& arguments, std::optional<CpuSet>& cpus, const std::string& help) {
  const auto take = [&cpus](const std::string& given) { cpus = read_cpu_list(given); };
  arguments.value("--cpus", "LIST", take, help);
}

void add_nics_flag(Arguments& arguments, NicFilter& filter) {
  const auto take = [&filter](const std::string& given) { filter = read_nic_filter(given); };
  arguments.value("--nics", "LIST", take, nics_help);
}

void add_output_flag(Arguments& arguments, std::optional<std::string>& path) {
  arguments.text("-o,--output", "FILE", path,
                 "Write to this file, whose ending may tell the format");
}

void add_tuning_flag(Arguments& arguments, std::optional<std::string>& path) {
  arguments.text("--tuning", "FILE", path,
                 "Set the variables that this table gives for the node\nand the job's shape");
}

void add_flags(Arguments& arguments, const std::vector<Option>& options) {
  for (const Option& option : options)
    arguments.value(fmt::format("--{}", option.name), option.placeholder, option.take,
                    std::string{option.help});
}

void add_placement_flags(Arguments& arguments, PlanRequest& request, RequestOption::Scope user) {
  for (const RequestOption& option : request_options()) {
    if (!option.applies_to(user)) continue;
    arguments.group(option.group == RequestOption::Group::placement ? "Placement" : "Enforcement");
    const std::string flag = fmt::format("--{}", option.name);
    const auto take = [&request, &option](const std::string& text) {
      option.value.read(request, text);
    };
    if (option.value.placeholder.empty()) {
      arguments.yes_or_no(flag, take, std::string{option.help});
    } else {
      arguments.value(flag, option.value.placeholder, take, std::string{option.help});
    }
  }
}

void take_defaults(Arguments& arguments, Source& source, PlanRequest* request,
                   RequestOption::Scope user, const std::optional<NodeIdentity>& node) {
  const Settings settings =
      without_given(read_settings(source.environment, node ? *node : NodeIdentity::of(source)),
                    [&](const std::string& name) { return arguments.was_given("--" + name); });
  PlanRequest unused;
  apply_settings(settings, configurable(source.override_file, request ? *request : unused,
                                        arguments.warning_filter(), user));
  for (const RequestOption& option : request_options()) {
    const auto setting = settings.find(option.name);
    if (request && option.applies_to(user) && setting != settings.end() &&
        !option.value.placeholder.empty())
      arguments.note_default("--" + setting->first, setting->second.origin);
  }
}

void take_variant(const Arguments& arguments, const Environment& environment,
                  PlanRequest& request) {
  variant_wish(environment).narrow(request.enforcement);
  RankRequest typed;
  note_given_options(typed,
                     [&](const std::string& name) { return arguments.was_given("--" + name); });
  send_receipt(environment, typed.given_options);
}

bool names_memory(const Arguments& arguments) {
  return arguments.was_given("--memory-policy") || arguments.was_given("--memory-kind");
}

Warnings warnings_if_one_of_many(const Environment& environment, std::string_view consequence) {
  try {
    const LaunchedRank rank = identify_rank(environment, ProcessTree::live(environment));
    // The copy that a rank of `locus exec` starts has resources of its own.
    if (rank.local_rank != 1 || environment.get("LOCUS_LOCAL_RANK") == "1") return {};
    return {warning_of("many-copies",
                       "a launcher has started this command {} times on this node, and {}",
                       rank.local_size, consequence)};
  } catch (const BadInput&) {
    return {};  // these commands do not depend on a launcher's variables
  }
}

}  // namespace locus::cli
