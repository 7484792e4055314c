#include "locus/discover/source.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "discover/affinity_mask.hpp"
#include "discover/discover_tree.hpp"
#include "discover/input.hpp"
#include "discover/open_source.hpp"
#include "formats/fabric_formats.hpp"
#include "locus/formats/plan_json.hpp"
#include "locus/formats/topology_formats.hpp"

namespace locus {
namespace {

OpenedSource open_tree(std::unique_ptr<const FileTree> tree, DiscoveryOptions options) {
  std::optional<NvmlAnswers> answers;
  if (options.nvml) {
    options.nvml = [&answers, ask = options.nvml](const auto&... question) {
      return answers.emplace(ask(question...));
    };
  }
  Topology topology = discover_tree(*tree, options);
  return {std::move(topology), std::move(tree), std::move(answers)};
}

OpenedSource open_plain(const std::optional<std::string>& from, Detail detail) {
  constexpr std::string_view example = "example:";
  if (!from) {
    return open_tree(
        std::make_unique<FolderTree>("/", FolderTree::Kind::live),
        {.source = "/", .detail = detail, .nvml = ask_nvml, .affinity = read_affinity()});
  }
  if (from->starts_with(example)) return {example_topology(from->substr(example.size()))};
  struct stat status{};
  if (stat(from->c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    return open_tree(std::make_unique<FolderTree>(*from, FolderTree::Kind::capture),
                     {.source = *from, .detail = detail});
  }
  if (status.st_mode == 0 && std::ranges::count(example_names(), *from) != 0) {
    throw BadInput{
        fmt::format("{0}: no such file; for the built-in model write example:{0}", *from)};
  }
  return {parse_input(*from, limits::topology_file_bytes, parse_topology)};
}

}  // namespace

OpenedSource open_source(const Source& source, Detail detail) {
  OpenedSource opened = open_plain(source.from, detail);
  if (!source.override_file) return opened;
  opened.topology =
      parse_input(*source.override_file, limits::topology_file_bytes,
                  [&](std::string_view text) { return apply_override(opened.topology, text); });
  return opened;
}

Topology load_topology(const Source& source, Detail detail) {
  return open_source(source, detail).topology;
}

Plan load_plan(const std::string& path) {
  return parse_input(path, limits::plan_file_bytes, parse_plan);
}

Fabric load_fabric(const std::string& path) {
  return parse_input(path, limits::fabric_file_bytes, parse_fabric);
}

}  // namespace locus
