// Settings that send a library's sockets to an interface that other nodes cannot reach.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/nic_settings.hpp"

namespace locus::check {
namespace {

constexpr Rule interface_virtual{
    "interface-virtual", Severity::warning,
    "A list of interfaces leaves only the loopback, or bridges and tunnels with no NIC beneath, "
    "although the node has a NIC.",
    "That does no harm to a job on one node. Ranks on other nodes cannot reach it, so a job on "
    "several nodes may hang as it starts.",
    "Name an interface that the nodes share, as the evidence does, or unset the variable."};
constexpr Rule interface_without_address{
    "interface-without-address", Severity::error,
    "A list of interfaces leaves only those without an IP address, or UCX_NET_DEVICES or "
    "GLOO_SOCKET_IFNAME names such an interface.",
    "The library cannot open a socket there, and fails or falls back to another network.",
    "Give the interface an IP address, name one that `ip -br address` shows with one, or unset the "
    "variable."};
constexpr std::array interfaces_rules{&interface_virtual, &interface_without_address};

/// A node's interfaces, by whether other nodes can reach them.
struct InterfaceSorts {
  std::set<std::string> reachable;    ///< or not known to be otherwise
  std::set<std::string> unaddressed;  ///< a NIC's, whose link is up
  std::set<std::string> internal;
  std::string example;  ///< a NIC's interface to take instead; empty in a container without one
};

InterfaceSorts sort_interfaces(const Node& node) {
  InterfaceSorts sorts;
  if (node.health) {
    sorts.internal = node.health->virtual_interfaces;
    sorts.reachable = node.health->network_names;
    std::erase_if(sorts.reachable, [&](const auto& name) { return sorts.internal.contains(name); });
  }
  for (const Nic& nic : node.topology.nics()) {
    sorts.reachable.erase(nic.rdma_device);
    for (const NetInterface& interface : nic.interfaces) {
      sorts.reachable.erase(interface.name);
      if (is_down(nic)) continue;  // transport-nic-absent tells of it
      const std::string& holder = interface.master.empty() ? interface.name : interface.master;
      if (interface.has_ip && holder != interface.name) sorts.unaddressed.insert(interface.name);
      if (!interface.has_ip.value_or(true)) {
        sorts.unaddressed.insert(holder);
        sorts.reachable.erase(holder);
        continue;
      }
      sorts.reachable.insert({holder, interface.has_ip ? holder : interface.name});
      sorts.internal.erase(holder);
      if (sorts.example.empty()) sorts.example = holder;
    }
  }
  return sorts;
}

DeviceNames chosen_among(const std::set<std::string>& names, const NicSetting& setting) {
  DeviceNames chosen;
  for (const std::string& name : names) {
    const auto fits = [&](const NicPattern& pattern) { return pattern.fits(name); };
    if (std::ranges::any_of(setting.patterns, fits) != setting.excludes) chosen.push_back(name);
  }
  return chosen;
}

void check_interface_setting(const InterfaceSorts& sorts, const NicSetting& setting,
                             Report& report) {
  if (setting.offers_choice ? !chosen_among(sorts.reachable, setting).empty() : setting.excludes)
    return;
  if (setting.offers_choice && setting.has_address_range) {
    report.skip(interface_without_address,
                setting.text + " gives an address range, and locus does not read addresses");
    return;
  }
  const auto find = [&](const Rule& rule, const DeviceNames& names, std::string_view fault) {
    if (names.empty()) return;
    report.find(rule,
                fmt::format("{} {} {}, {}{}", setting.text, setting.excludes ? "leaves" : "names",
                            some_of(names), fault,
                            sorts.example.empty() ? "" : "; " + sorts.example + " can serve"),
                names);
  };
  find(interface_without_address, chosen_among(sorts.unaddressed, setting),
       "without an IP address");
  if (setting.naming == Naming::interface && !sorts.example.empty())
    find(interface_virtual, chosen_among(sorts.internal, setting), "with no NIC beneath");
}

void check_interfaces(const Subject& subject, Report& report) {
  if (!subject.processes.empty()) return;
  const InterfaceSorts sorts = sort_interfaces(subject.node);
  for (const NicVariable& variable : nic_variables) {
    if (variable.naming != Naming::interface && variable.naming != Naming::either) continue;
    const NicSetting setting = read_nic_setting(subject, variable);
    if (!setting.patterns.empty() || setting.has_address_range)
      check_interface_setting(sorts, setting, report);
  }
}

}  // namespace

constexpr Family interfaces_family{interfaces_rules, check_interfaces};

}  // namespace locus::check
