// The diagnosis: pure functions from facts to a Report.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "discover/health.hpp"
#include "discover/library_settings.hpp"
#include "discover/node_settings.hpp"
#include "discover/running_process.hpp"
#include "gpu/nvidia/nvml.hpp"
#include "locus/core/environment.hpp"
#include "model/affinity.hpp"

namespace locus::check {

struct Node {
  Topology topology;
  std::optional<NodeHealth> health;  ///< missing for a description file
  std::optional<NvmlAnswers> nvml;
  NodeSettings settings;
  std::vector<CpuLimit> cpu_limits;  ///< of the process that read it
};

/// What is examined.
struct Subject {
  const Node& node;
  const Environment& environment;         ///< of a job that has the topology's allowed CPUs
  std::vector<RunningProcess> processes;  ///< audited in place of that job
  std::optional<Node> expected;
  SettingFiles setting_files;  ///< for those of the variables that a library's file has set
  std::map<unsigned, CpuSet> other_ranks;  ///< of that job on this node, by local rank
};

/// Rules that look at the same facts. Each family has a file in rules/, and a line in the list.
struct Family {
  std::span<const Rule* const> rules;
  void (*run)(const Subject&, Report&);
  /// And not about a job on it, so that a fleet can apply it to snapshots.
  bool is_about_the_node = false;
};

extern const Family gpus_family, pcie_family, counters_family, governor_family, gids_family,
    interfaces_family, gpudirect_family, nics_family, ports_family, locality_family, job_family,
    transports_family, processes_family, cpu_time_family, expected_family;

/// In the order of the report.
inline constexpr std::array all_families{
    &gpus_family,     &pcie_family,       &gpudirect_family, &nics_family,     &ports_family,
    &counters_family, &governor_family,   &locality_family,  &job_family,      &transports_family,
    &gids_family,     &interfaces_family, &processes_family, &cpu_time_family, &expected_family};

std::vector<const Rule*> all_rules();

/// Scripts rely on these.
std::vector<std::string> rule_ids();

/// Rule by rule, without repeats and without the `ignored` ids.
Report diagnose(const Subject& subject, const std::set<std::string>& ignored = {});

}  // namespace locus::check
