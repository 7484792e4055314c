#include "options.hpp"

#include <functional>
#include <limits>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"
#include "locus/formats/topology_formats.hpp"
#include "place/request_words.hpp"

namespace locus::python {
namespace {

using Reader = std::function<void(const std::string&)>;
using Readers = std::map<std::string_view, Reader>;

void read_keywords(const Keywords& keywords, const Readers& readers) {
  for (const auto& [name, value] : keywords) {
    try {
      readers.at(name)(value);
    } catch (const BadInput& error) {
      throw BadInput{fmt::format("{}: {}", name, error.what())};
    }
  }
}

Reader text_into(std::optional<std::string>& target) {
  return [&target](const std::string& text) { target = text; };
}

template <class Target>
Reader count_into(Target& target, unsigned least, unsigned most) {
  return [=, &target](const std::string& text) { target = read_count(text, least, most); };
}

template <class Enum, class Target>
Reader choice_into(Target& target, const std::vector<std::string>& words) {
  return [=, &target](const std::string& text) {
    target = static_cast<Enum>(read_choice(text, words));
  };
}

template <class Enum, class Target>
Reader enum_into(Target& target) {
  return choice_into<Enum>(target, all_words<Enum>());
}

Reader flag_into(bool& target) { return choice_into<bool>(target, {"false", "true"}); }

template <class Switches>
Reader switches_into(Switches& target) {
  return [&target](const std::string& text) { read_switches(text, target); };
}

Readers request_readers(PlanRequest& request) {
  return {
      {"ranks", count_into(request.ranks, 1, limits::ranks_per_node)},
      {"explain", flag_into(request.explain)},
      {"gpus_per_rank", count_into(request.gpus_per_rank, 0, limits::devices)},
      {"cores_per_rank", count_into(request.cores_per_rank, 1, limits::cpus)},
      {"cpus", [&](const std::string& text) { request.cpus = read_cpu_list(text); }},
      {"oversubscribe", flag_into(request.oversubscribe)},
      {"domain", enum_into<Domain>(request.domain)},
      {"gpu_vendor", enum_into<GpuVendor>(request.gpu_vendor)},
      {"nics", [&](const std::string& text) { request.nics = read_nic_filter(text); }},
      {"bind", switches_into(request.enforcement)},
      {"memory_policy", enum_into<MemoryPolicy>(request.enforcement.memory_policy)},
      {"gpu_mask", enum_into<GpuMask>(request.gpu_mask)},
      {"gpu_uuids", flag_into(request.gpu_uuids)},
      {"hip_mask", flag_into(request.hip_mask)},
      {"transports", switches_into(request.transports)},
      {"isolated_rails", flag_into(request.isolated_rails)},
  };
}

Readers launcher_readers(Options& options) {
  RankOverride& given = options.given;
  return {
      {"launcher",
       choice_into<Launcher>(given.launcher, {launcher_words.begin(), launcher_words.end()})},
      {"local_rank", count_into(given.local_rank, 0, limits::ranks_per_node - 1)},
      {"local_size", count_into(given.local_size, 1, limits::ranks_per_node)},
      {"mask_scope", choice_into<MaskScope>(options.choices.mask_scope,
                                            {mask_scope_words.begin(), mask_scope_words.end()})},
      {"job_nodes", count_into(options.shape.nodes, 1, limits::hosts)},
      {"job_size", count_into(options.shape.size, 1, limits::ranks)},
  };
}

}  // namespace

Options::Options(const Keywords& keywords) {
  Readers readers{{"source", text_into(source.from)},
                  {"override", text_into(source.override_file)},
                  {"topology", text_into(saved_topology)},
                  {"plan", text_into(plan_file)},
                  {"tuning", text_into(tuning_file)}};
  readers.merge(request_readers(request));
  readers.merge(launcher_readers(*this));
  read_keywords(keywords, readers);
  if (keywords.contains("gpu_mask")) choices.gpu_mask = request.gpu_mask;
}

Topology Options::topology(Detail detail) const {
  if (!saved_topology) return load_topology(source, detail);
  if (source.override_file)
    throw BadInput{"override has no effect beside a Topology; pass it to locus.discover"};
  return parse_topology(*saved_topology);
}

TaskRequest task_of(const Keywords& keywords) {
  TaskRequest task;
  const auto read_gpus = [&task](const std::string& text) {
    const auto gpus = parse_number<double>(text);
    if (!gpus) throw BadInput{fmt::format("{} is no number", quote(text))};
    task.gpus_per_rank = *gpus;
  };
  read_keywords(
      keywords,
      {{"ranks", count_into(task.ranks, 1, limits::ranks)},
       {"cores_per_rank", count_into(task.cores_per_rank, 1, limits::cpus)},
       {"gpus_per_rank", read_gpus},
       {"mem_per_rank", count_into(task.mib_per_rank, 0, std::numeric_limits<unsigned>::max())},
       {"ranks_per_node", count_into(task.ranks_per_node, 1, limits::ranks_per_node)},
       {"within_domain", flag_into(task.within_domain)}});
  return task;
}

}  // namespace locus::python
