#include "discover/cgroup.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "discover/readers.hpp"

namespace locus {
namespace {

/// "max" and -1 mean no quota.
std::optional<double> quota_in(const FileTree& tree, const std::string& folder, bool unified) {
  const std::string text = unified ? read_line(tree, folder + "/cpu.max")
                                   : read_line(tree, folder + "/cpu.cfs_quota_us");
  const auto fields = split(text, ' ');
  const auto quota = parse_number<std::uint64_t>(fields.front());
  if (!quota) return std::nullopt;
  const auto period =
      unified ? parse_number(fields.back()) : read_number(tree, folder + "/cpu.cfs_period_us");
  if (period.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*quota) / *period;
}

CpuLimit limit_in(const FileTree& tree, const std::string& folder, bool unified, double cpus) {
  const std::string text = tree.read(folder + "/cpu.stat").value_or("");
  const auto count = [&](std::string_view key) {
    return parse_number<std::uint64_t>(field(text, key)).value_or(0);
  };
  const double seconds = unified ? static_cast<double>(count("throttled_usec ")) / 1e6
                                 : static_cast<double>(count("throttled_time ")) / 1e9;
  return {"/" + folder, cpus, count("nr_periods "), count("nr_throttled "), seconds};
}

}  // namespace

std::vector<CpuLimit> read_cpu_limits(const FileTree& tree, std::string_view process) {
  std::vector<CpuLimit> limits;
  const std::string groups = tree.read(fmt::format("proc/{}/cgroup", process)).value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (path.starts_with("/..")) continue;  // outside the reader's cgroup namespace
    const std::string top = unified ? "sys/fs/cgroup" : fmt::format("sys/fs/cgroup/{}", fields[1]);
    // Every ancestor's quota applies too. A container may have its own group mounted as the top.
    for (path = path == "/" ? "" : path;; path = path.substr(0, path.rfind('/'))) {
      const std::string folder = top + std::string{path};
      if (const auto quota = quota_in(tree, folder, unified))
        limits.push_back(limit_in(tree, folder, unified, *quota));
      if (!path.starts_with('/')) break;
    }
  }
  return limits;
}

std::optional<double> read_cpu_quota(const FileTree& tree) {
  const std::vector<CpuLimit> limits = read_cpu_limits(tree);
  if (limits.empty()) return std::nullopt;
  return std::ranges::min(limits, {}, &CpuLimit::cpus).cpus;
}

}  // namespace locus
