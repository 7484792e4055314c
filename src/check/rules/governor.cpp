// Servers whose CPUs are set to save power.

#include <algorithm>

#include <fmt/format.h>

#include "check/common.hpp"

namespace locus::check {
namespace {

constexpr Rule cpu_power_saving{
    "cpu-power-saving", Severity::warning,
    "A server's CPUs have the governor powersave or conservative. Under intel_pstate and "
    "amd-pstate-epp, powersave follows the load, and counts only with the energy preference power "
    "or balance_power. A node is a server if it has a server's chassis, several packages, an RDMA "
    "fabric or three GPUs.",
    "These CPUs run below their speed, which also delays each GPU launch and each message.",
    "Run `cpupower frequency-set -g performance`, or choose a performance profile in tuned or the "
    "BIOS."};
constexpr std::array governor_rules{&cpu_power_saving};

/// A laptop or desktop is meant to save power.
bool is_server(const Node& node, const NodeHealth& health) {
  // Main server, rack mount, multi-system, blade, blade enclosure (SMBIOS, table "Chassis Types").
  constexpr std::array server_chassis{17U, 23U, 25U, 28U, 29U};
  const Topology& topology = node.topology;
  return std::ranges::count(server_chassis, health.chassis_type.value_or(0)) != 0 ||
         topology.packages().size() > 1 || gpu_cards(topology).size() > 2 ||
         !rdma_fabric(topology).empty();
}

/// These drivers' `powersave` follows the load, and is their default. Any other's keeps the lowest
/// clock rate (Linux, admin-guide/pm/intel_pstate.rst and amd-pstate.rst).
bool saves_power(const FrequencyPolicy& policy) {
  if (policy.governor != "powersave") return policy.governor == "conservative";
  const bool follows_load = policy.driver == "intel_pstate" || policy.driver == "amd-pstate-epp";
  return !follows_load || policy.preference == "power" || policy.preference == "balance_power";
}

void check_governors(const Subject& subject, Report& report) {
  const auto& health = subject.node.health;
  if (!health || !is_server(subject.node, *health)) return;
  for (const auto& [policy, cpus] : health->frequency_policies) {
    if (!saves_power(policy)) continue;
    report.find(
        cpu_power_saving,
        fmt::format(
            "the governor of {} is {}{}", name_all("CPU", cpus.numbers()), policy.governor,
            policy.preference.empty() ? "" : ", with the energy preference " + policy.preference));
  }
}

}  // namespace

constexpr Family governor_family{
    .rules = governor_rules, .run = check_governors, .is_about_the_node = true};

}  // namespace locus::check
