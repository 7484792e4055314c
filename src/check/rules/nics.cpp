// Fabric NICs that no process of the node can use, since a driver is missing.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/common.hpp"
#include "check/profile.hpp"

namespace locus::check {
namespace {

constexpr Rule nic_unusable{
    "nic-unusable", Severity::error,
    "A fabric NIC has no driver, or no uverbs device. These are only listed as not checked: a NIC "
    "that a container or cgroup hides or that is passed to a guest, a management port, a card that "
    "no GPU needs, and what a partial capture lacks.",
    "Its ranks crowd onto other NICs, fall back to TCP, or cannot reach their peers.",
    "Load the NIC's kernel modules and ib_uverbs. If they are loaded, dmesg says why they have "
    "refused this NIC."};
constexpr std::array nics_rules{&nic_unusable};

bool lacks_uverbs(const Nic& nic) { return nic.unusable.starts_with("no uverbs device"); }

/// Where no NIC has a uverbs device, a capture may have left them out; then the modules tell.
bool lists_uverbs(const Topology& topology, const NodeHealth& health) {
  return (!health.modules.empty() && !health.modules.contains("ib_uverbs")) ||
         std::ranges::any_of(topology.nics(), [](const Nic& nic) {
           return !nic.rdma_device.empty() && !lacks_uverbs(nic);
         });
}

/// Empty unless it is certain that the obstacle is the node's, and not this process's.
std::string_view driver_fault_of(const Node& node, const Nic& nic) {
  if (!node.health || !nic.at.address) return "";
  const NodeHealth& health = *node.health;
  if (lacks_uverbs(nic))
    return lists_uverbs(node.topology, health) ? "no uverbs device, which ib_uverbs provides" : "";
  const auto settings = node.settings.of_devices.find(*nic.at.address);
  if (!has_no_device(nic) || settings == node.settings.of_devices.end()) return "";
  // A network namespace hides a NIC's devices, but not its driver.
  const std::string_view driver = value_of(settings->second, "driver");
  if (driver == "none") return "no driver";
  const bool lacks_upper_half =
      driver == "mlx5_core" && nic.kind == NicKind::infiniband &&
      health.modules.contains("mlx5_core") && !health.modules.contains("mlx5_ib") &&
      std::ranges::all_of(node.topology.nics(),
                          [](const Nic& any) { return any.rdma_device.empty(); });
  return lacks_upper_half ? "no RDMA device, since mlx5_ib is not loaded" : "";
}

void check_nic_drivers(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  if (!describes_whole_node(node.topology)) return;
  const NicList rails = intended_rails(node.topology);
  std::map<std::string, DeviceNames> excused;
  for (const Nic& nic : node.topology.nics()) {
    const bool is_rail = std::ranges::count(rails, &nic) != 0;
    if (nic.unusable.empty() || nic.physical_function) continue;
    if (!is_rail && nic.kind == NicKind::ethernet) continue;
    const std::string_view fault = driver_fault_of(node, nic);
    if (is_rail && !fault.empty()) {
      report.find(nic_unusable, fmt::format("{} has {}", label_of(nic), fault), {nic.name});
    } else if (!is_down(nic)) {  // port-down tells of that
      const std::string_view excuse = is_rail ? "that may hold only for this process or this source"
                                              : "may be for management, or spare";
      excused[fmt::format("({}), but {}", fault.empty() ? nic.unusable : fault, excuse)].push_back(
          nic.name);
    }
  }
  for (const auto& [why, names] : excused)
    report.skip(nic_unusable, fmt::format("{} cannot be used {}", some_of(names), why));
}

}  // namespace

constexpr Family nics_family{
    .rules = nics_rules, .run = check_nic_drivers, .is_about_the_node = true};

}  // namespace locus::check
