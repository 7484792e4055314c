// Fabric ports that are down, slow, or cut off from each other.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/common.hpp"

namespace locus::check {
namespace {

constexpr Rule port_down{
    "port-down", Severity::error,
    "All ports of a fabric card are down, or one has a link but no subnet manager. A second port "
    "without a cable is no finding, nor is a card that no GPU needs.",
    "Its ranks crowd onto other NICs, or cannot reach their peers.",
    "Check the cable, the switch port and, for InfiniBand, the subnet manager."};
constexpr Rule port_slow{"port-slow", Severity::error,
                         "A port is slower than another of its model, or InfiniBand runs on one "
                         "lane. A card that no GPU needs is no finding.",
                         "Collectives run at the pace of this port.",
                         "Reseat or replace the cable, and check the speed of the switch port."};
constexpr Rule subnet_mismatch{
    "subnet-mismatch", Severity::warning,
    "InfiniBand ports have different subnet prefixes, or subnet managers at different LIDs. A card "
    "that no GPU needs is no finding, nor is RoCE, whose subnets are routed.",
    "Ports on different subnets cannot reach each other. That does no harm if the rails are "
    "isolated by design and each rank keeps to its rail; otherwise a job may hang.",
    "Check the cabling and the subnet managers with `ibstat`. If each rail is meant to be a "
    "network of its own, give `--isolated-rails` with `--transports`, and ignore this finding."};
constexpr Rule partition_mismatch{
    "partition-mismatch", Severity::error,
    "InfiniBand ports of one subnet differ in their first partition key.",
    "Libraries take a port's first partition key, and ports with "
    "different keys drop each other's packets.",
    "Put all of the node's ports into the same partition, in the "
    "subnet manager's partitions.conf."};
constexpr std::array ports_rules{&port_down, &port_slow, &subnet_mismatch, &partition_mismatch};

/// A card's second port is often left without a cable, so one port that is up answers for it.
void check_port_state(const Node& node, const Nic& nic, Report& report) {
  bool cabled = false;
  for (const NicPort& port : nic.ports) {
    if (port.up.value_or(true) || port.ethernet || !port_health(node, nic, port).trained) continue;
    cabled = true;
    report.find(port_down,
                label_of(nic, port) + " has a link, but no subnet manager has made it active",
                {nic.name});
  }
  if (cabled || !is_down(nic)) return;
  const bool card_down = std::ranges::all_of(node.topology.nics(), [&](const Nic& other) {
    return card_of(other) != card_of(nic) || other.ports.empty() || is_down(other);
  });
  if (card_down) {
    report.find(port_down,
                fmt::format("{} is down, and no other port of its card is up", label_of(nic)),
                {nic.name});
  }
}

/// sysfs does not tell what rate a port supports, so the measure is the fastest of its model.
void check_port_rate(const Node& node, const Nic& nic, const NicList& rails, Report& report) {
  const Nic* fastest = nullptr;
  double most = 0;
  for (const Nic* other : rails) {
    if (other == &nic || other->kind != nic.kind || !nic.at.ids || other->at.ids != nic.at.ids)
      continue;
    for (const NicPort& port : active_ports(*other)) {
      if (port.gbps.value_or(0) > most) std::tie(fastest, most) = std::pair{other, *port.gbps};
    }
  }
  for (const NicPort& port : active_ports(nic)) {
    const std::string name = label_of(nic, port);
    const std::string& rate = port_health(node, nic, port).rate;
    if (!port.gbps) {
      report.skip(port_slow, "the source lacks the rate of some fabric ports");
    } else if (*port.gbps < most) {
      report.find(port_slow,
                  fmt::format("{} runs at {:g} Gb/s, but {} of the same model at "
                              "{:g} Gb/s",
                              name, *port.gbps, fastest->name, most),
                  {nic.name});
    } else if (!port.ethernet && nic.kind == NicKind::infiniband &&
               rate.find("(1X") != std::string::npos) {
      report.find(port_slow, fmt::format("{} runs on a single lane: {}", name, rate), {nic.name});
    } else if (fastest == nullptr) {
      report.skip(port_slow,
                  fmt::format("{} has no twin to compare its {:g} Gb/s with; --expect can tell",
                              nic.name, *port.gbps));
    }
  }
}

struct RailPort {
  std::string nic;
  const RdmaPortHealth* health;
};
using PortGroups = std::vector<std::vector<RailPort>>;

/// The finding's devices are those outside the largest group.
void report_split(const std::map<std::string, std::vector<RailPort>>& groups, const Rule& rule,
                  Report& report) {
  const auto size = [](const auto& group) { return group.second.size(); };
  const std::size_t most = size(*std::ranges::max_element(groups, {}, size));
  const bool tied = std::ranges::count(groups, most, size) > 1;
  std::vector<std::string> parts;
  DeviceNames odd;
  for (const auto& [value, ports] : groups) {
    DeviceNames names;
    std::ranges::transform(ports, std::back_inserter(names), &RailPort::nic);
    parts.push_back(fmt::format("{} on {}", value, some_of(names)));
    if (tied || names.size() < most) odd.insert(odd.end(), names.begin(), names.end());
  }
  report.find(rule, join(parts, "; "), odd);
}

/// Reports each group in whose ports `tell` differs, and returns the groups so divided.
template <class Tell>
PortGroups divide_ports(const PortGroups& groups, const Rule& rule, Report& report, Tell tell) {
  PortGroups divided;
  for (const std::vector<RailPort>& ports : groups) {
    std::map<std::string, std::vector<RailPort>> parts;
    for (const RailPort& port : ports) parts[tell(*port.health)].push_back(port);
    parts.erase("");
    if (parts.size() < 2) {
      divided.push_back(ports);
      continue;
    }
    report_split(parts, rule, report);
    for (const auto& part : parts) divided.push_back(part.second);
  }
  return divided;
}

/// Subnets often keep the default prefix, and then only their managers tell them apart.
void check_subnets(const Node& node, const NicList& rails, Report& report) {
  PortGroups subnets(1);
  for (const Nic* nic : rails) {
    for (const NicPort& port : active_ports(*nic))
      subnets.front().push_back({nic->name, &port_health(node, *nic, port)});
  }
  subnets = divide_ports(subnets, subnet_mismatch, report, [](const RdmaPortHealth& port) {
    return port.subnet_prefix.empty() ? "" : "subnet prefix " + port.subnet_prefix;
  });
  subnets = divide_ports(subnets, subnet_mismatch, report, [](const RdmaPortHealth& port) {
    return port.manager_lid ? fmt::format("a subnet manager at LID {}", *port.manager_lid) : "";
  });
  divide_ports(subnets, partition_mismatch, report, [](const RdmaPortHealth& port) {
    return port.partition ? fmt::format("partition key {:#06x}", *port.partition) : "";
  });
}

void check_ports(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  const NicList rails = rail_nics(node.topology);
  for (const Nic* nic : rails) {
    const auto unknown = [](const NicPort& port) { return !port.up.has_value(); };
    if (nic->ports.empty() || std::ranges::any_of(nic->ports, unknown)) {
      report.skip(port_down, "the source lacks the state of some fabric ports");
    }
    if (nic->ports.empty()) {
      report.skip(port_slow, "the source lacks the rate of some fabric ports");
    }
    check_port_state(node, *nic, report);
    check_port_rate(node, *nic, rails, report);
  }
  check_subnets(node, rails, report);
}

}  // namespace

constexpr Family ports_family{.rules = ports_rules, .run = check_ports, .is_about_the_node = true};

}  // namespace locus::check
