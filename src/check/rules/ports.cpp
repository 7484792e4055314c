// Fabric ports that are down or slow.

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "check/common.hpp"

namespace locus::check {
namespace {

constexpr Rule port_down{
    "port-down", Severity::error, "Its ranks crowd onto other NICs, or cannot reach their peers.",
    "Check the cable, the switch port and, for InfiniBand, the subnet manager."};
constexpr Rule port_slow{"port-slow", Severity::error, "Collectives run at the pace of this port.",
                         "Reseat or replace the cable, and check the speed of the switch port."};
constexpr std::array ports_rules{&port_down, &port_slow};

bool is_down(const Nic& nic) { return !nic.ports.empty() && active_ports(nic).empty(); }

/// The NICs of the fabric's kind, working or not. If none works, all of a kind that serves nothing
/// but a fabric; many Ethernet cards know RoCE and were never meant to use it.
NicList fabric_hardware(const Topology& topology) {
  const NicList working = rdma_fabric(topology);
  NicList nics;
  for (const Nic& nic : topology.nics()) {
    const bool dedicated = nic.kind != NicKind::ethernet && nic.kind != NicKind::roce;
    const bool twin = std::ranges::any_of(working, [&](const Nic* other) {
      return other->kind == nic.kind && (dedicated || other->at.ids == nic.at.ids);
    });
    if (!nic.physical_function && (working.empty() ? dedicated : twin)) nics.push_back(&nic);
  }
  return nics;
}

/// Where each GPU has a NIC at the full rate, those that fall short of it are spare.
void drop_spares(std::size_t gpus, const std::set<const Nic*>& on_switch, NicList& rails) {
  const auto rate = [](const Nic* nic) { return is_down(*nic) ? -1 : rate_gbps(*nic).value_or(0); };
  double full = 0;
  for (const Nic* nic : rails) full = std::max(full, rate(nic));
  if (std::cmp_less(std::ranges::count(rails, full, rate), gpus)) return;
  std::erase_if(rails,
                [&](const Nic* nic) { return rate(nic) < full && !on_switch.contains(nic); });
}

/// Those that a GPU would use if all worked. The others serve storage or management, or nothing.
NicList rails_among(const Topology& topology, const NicList& nics) {
  if (topology.gpus().empty()) return nics;
  const GpuList gpus = gpu_cards(topology);
  std::set<const Nic*> nearest;
  std::set<const Nic*> on_switch;
  for (const Gpu* gpu : gpus) {
    Path least;
    for (const Nic* nic : nics) least = std::min(least, path_between(topology, gpu->at, nic->at));
    for (const Nic* nic : nics) {
      if (path_between(topology, gpu->at, nic->at) != least) continue;
      nearest.insert(nic);
      if (least.kind <= PathKind::pcie_switches) on_switch.insert(nic);
    }
  }
  NicList rails{nearest.begin(), nearest.end()};
  drop_spares(gpus.size(), on_switch, rails);
  return rails;
}

RdmaPortHealth port_health(const Node& node, const Nic& nic, const NicPort& port) {
  if (!node.health) return {};
  const auto found = node.health->ports.find({nic.rdma_device, port.number});
  return found != node.health->ports.end() ? found->second : RdmaPortHealth{};
}

/// A card's second port is often left without a cable, so one port that is up answers for it.
void check_port_state(const Node& node, const Nic& nic, Report& report) {
  bool cabled = false;
  for (const NicPort& port : nic.ports) {
    if (port.up.value_or(true) || port.ethernet || !port_health(node, nic, port).trained) continue;
    cabled = true;
    report.find(port_down,
                fmt::format("port {} of {} has a link, but no subnet manager has made it active",
                            port.number, label_of(nic)));
  }
  if (cabled || !is_down(nic)) return;
  const bool card_down = std::ranges::all_of(node.topology.nics(), [&](const Nic& other) {
    return card_of(other) != card_of(nic) || other.ports.empty() || is_down(other);
  });
  if (card_down) {
    report.find(port_down,
                fmt::format("{} is down, and no other port of its card is up", label_of(nic)));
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
    const std::string name = fmt::format("port {} of {}", port.number, label_of(nic));
    const std::string rate = port_health(node, nic, port).rate;
    if (!port.gbps) {
      report.skip(port_slow, "the source lacks the rate of some fabric ports");
    } else if (*port.gbps < most) {
      report.find(port_slow, fmt::format("{} runs at {:g} Gb/s, but {} of the same model at "
                                         "{:g} Gb/s",
                                         name, *port.gbps, fastest->name, most));
    } else if (!port.ethernet && nic.kind == NicKind::infiniband &&
               rate.find("(1X") != std::string::npos) {
      report.find(port_slow, fmt::format("{} runs on a single lane: {}", name, rate));
    } else if (fastest == nullptr) {
      report.skip(port_slow,
                  fmt::format("{} has no twin to compare its {:g} Gb/s with; --expect can tell",
                              nic.name, *port.gbps));
    }
  }
}

void check_ports(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  const NicList rails = rails_among(node.topology, fabric_hardware(node.topology));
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
}

}  // namespace

constexpr Family ports_family{ports_rules, check_ports};

}  // namespace locus::check
