#include "cli/fleet_sources.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "discover/capture_notes.hpp"
#include "discover/open_source.hpp"
#include "locus/core/error.hpp"
#include "os/system.hpp"

namespace locus::cli {
namespace {

/// Empty for a folder that is itself one machine's files, and for anything but a folder.
std::vector<std::string> sources_in(const std::filesystem::path& folder) {
  std::vector<std::string> sources;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    const std::string name = entry.path().filename();
    if (name == "sys" || name == "proc" || name == capture_notes_file) return {};
    // Reading a pipe would wait for ever.
    if (!name.starts_with('.') && !entry.is_other(error)) sources.push_back(entry.path());
  }
  std::ranges::sort(sources, natural_less);
  return sources;
}

/// Each once, however often it is named.
std::vector<std::string> fleet_sources(const std::vector<std::string>& names) {
  std::vector<std::string> sources;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    std::error_code error;
    if (name != "-" && !name.starts_with("example:") && !std::filesystem::exists(name, error) &&
        !error)
      throw BadInput{fmt::format("--fleet: there is no file or folder {}", quote(name))};
    std::vector<std::string> inside = sources_in(name);
    if (inside.empty()) inside = {name};
    for (std::string& source : inside) {
      const auto real = std::filesystem::canonical(source, error);
      if (seen.insert(error ? source : real.string()).second) sources.push_back(std::move(source));
    }
  }
  return sources;
}

/// What else lies in a folder of snapshots: notes, a job's output, an earlier report.
bool is_named_like_a_note(const std::filesystem::path& path) {
  const std::string ending = to_lower(path.extension().string());
  return to_lower(path.stem().string()) == "readme" ||
         std::ranges::count(words(".err .html .log .md .out .prom .sh .txt"), ending) != 0;
}

}  // namespace

check::Node examine(const Source& source) {
  OpenedSource opened = open_source(source, Detail::full);
  check::Node node{.topology = std::move(opened.topology), .nvml = std::move(opened.nvml)};
  if (opened.tree) {
    node.health = read_health(*opened.tree, node.topology);
    node.cpu_limits = read_cpu_limits(*opened.tree);
    node.settings = read_node_settings(*opened.tree, node.topology);
  }
  return node;
}

check::fleet::Survey survey_fleet(const std::vector<std::string>& names,
                                  const std::optional<std::string>& output, Arguments& arguments) {
  check::fleet::Fleet fleet{arguments.warning_filter().ignored};
  Warnings failures;
  for (const std::string& source : fleet_sources(names)) {
    const bool is_output = output && is_same_file(*output, source);
    try {
      fleet.add(source, examine({.from = source}));
    } catch (const Error& error) {
      if (is_output) continue;  // an earlier report
      if (is_named_like_a_note(source) && std::ranges::count(names, source) == 0) {
        fleet.pass_over(source);
      } else {
        fleet.add_unreadable(source, printable(error.what()));
        failures.push_back(warning_of("source-incomplete", "{}", printable(error.what())));
      }
      continue;
    }
    if (is_output)
      throw BadInput{
          fmt::format("-o would replace the input {}; name another file", quote(source))};
  }
  if (fleet.empty()) {
    throw BadInput{failures.empty() ? "--fleet: there is no snapshot among these files"
                                    : "--fleet: no source can be read; " + failures.front()};
  }
  arguments.warn(failures);
  return fleet.survey();
}

}  // namespace locus::cli
