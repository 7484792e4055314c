// Error counters of InfiniBand ports and PCIe links. They count from boot, or from their last
// reset.

#include <map>

#include <fmt/format.h>

#include "check/common.hpp"

namespace locus::check {
namespace {

constexpr Rule port_errors{
    "port-errors", Severity::warning,
    "An InfiniBand or Omni-Path port has counted 10 symbol, receive, integrity or overrun errors, "
    "10 recoveries or link drops, or 100 remote physical errors. These are the thresholds of "
    "infiniband-diags. Discards and waits tell of congestion, and are no finding.",
    "Damaged packets are sent again, and a link that drops stalls or ends the job.",
    "Reset the counters with `perfquery -R`. If they rise again, clean or replace the cable."};
constexpr Rule pcie_errors{
    "pcie-errors", Severity::warning,
    "A GPU, a fabric NIC or a bridge above one has counted 100 corrected errors, or one that was "
    "not corrected. Advisory errors and unsupported requests come from probing, and are no "
    "finding.",
    "Transfers over this link are repeated, and the device may fall off the bus.",
    "Look for AER lines in dmesg. If the count still rises, reseat the card and its riser."};
constexpr std::array counters_rules{&port_errors, &pcie_errors};

void check_port_counters(const Node& node, const Nic& nic, Report& report) {
  for (const NicPort& port : active_ports(nic)) {
    const auto& errors = port_health(node, nic, port).errors;
    std::vector<std::string> high;
    for (const auto& [name, threshold] : port_error_thresholds) {
      const auto count = errors.find(name);
      if (count != errors.end() && count->second >= threshold)
        high.push_back(fmt::format("{} {}", name, count->second));
    }
    if (high.empty()) continue;
    report.find(port_errors,
                fmt::format("{} has counted {}", label_of(nic, port), join(high, ", ")),
                {nic.name});
  }
}

/// Either end of a link may be the one that sees its errors, so bridges count too.
void check_pcie_counters(const Node& node, Report& report) {
  constexpr std::uint64_t many_corrected = 100;  // a sound link corrects a few while it trains
  std::map<std::string, DeviceNames> served;
  const auto add = [&](const auto* device) {
    if (!device->at.address) return;
    served[device->at.address->to_string()].push_back(name_of(*device));
    for (const std::string& bridge : device->at.pci_path)
      served[bridge].push_back(name_of(*device));
  };
  for (const Gpu* gpu : gpu_cards(node.topology)) add(gpu);
  for (const Nic* nic : fabric_among(usable_nics(node.topology))) add(nic);
  for (const auto& [address, devices] : served) {
    const PciHealth* health = health_at(node, address);
    if (!health || (health->errors.corrected < many_corrected && health->errors.uncorrected == 0))
      continue;
    report.find(
        pcie_errors,
        fmt::format("{} has counted {} corrected and {} uncorrected errors; it serves {}", address,
                    health->errors.corrected, health->errors.uncorrected, some_of(devices)),
        devices);
  }
}

void check_counters(const Subject& subject, Report& report) {
  for (const Nic* nic : rail_nics(subject.node.topology))
    check_port_counters(subject.node, *nic, report);
  check_pcie_counters(subject.node, report);
}

}  // namespace

constexpr Family counters_family{
    .rules = counters_rules, .run = check_counters, .is_about_the_node = true};

}  // namespace locus::check
