// Tells the NICs that carry a job's traffic from those for storage and management.

#include <algorithm>
#include <set>
#include <utility>

#include "check/common.hpp"
#include "model/device_kinds.hpp"

namespace locus::check {
namespace {

bool is_dedicated(const Nic& nic) {
  return nic.kind != NicKind::ethernet && nic.kind != NicKind::roce;
}

/// The NICs of the fabric's kind, working or not. If none works, all of a kind that serves nothing
/// but a fabric; many Ethernet cards know RoCE and were never meant to use it.
NicList fabric_hardware(const Topology& topology) {
  const NicList working = rdma_fabric(topology);
  NicList nics;
  for (const Nic& nic : topology.nics()) {
    const bool dedicated = is_dedicated(nic);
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

NicList rails_among(const Topology& topology, NicList nics) {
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

/// An Ethernet card is meant for RoCE if it has a twin that is, or shares a switch with a GPU.
bool is_meant_for_roce(const Topology& topology, const NicList& working, const Nic& nic) {
  const bool is_fast_roce = nic.kind == NicKind::roce && rate_gbps(nic) >= slowest_roce_gbps;
  if (!is_fast_roce && !has_no_device(nic)) return false;
  if (std::ranges::any_of(working, [&](const Nic* other) { return other->at.ids == nic.at.ids; }))
    return true;
  return (is_fast_roce || is_connectx(nic)) &&
         std::ranges::any_of(topology.gpus(), [&](const Gpu& gpu) {
           return path_between(topology, gpu.at, nic.at).kind <= PathKind::pcie_switches;
         });
}

}  // namespace

NicList rail_nics(const Topology& topology) {
  return rails_among(topology, fabric_hardware(topology));
}

NicList intended_rails(const Topology& topology) {
  const NicList working = rdma_fabric(topology);
  NicList nics;
  for (const Nic& nic : topology.nics()) {
    if (nic.physical_function || nic.management) continue;
    if (is_dedicated(nic) || is_meant_for_roce(topology, working, nic)) nics.push_back(&nic);
  }
  NicList rails = rails_among(topology, std::move(nics));
  // Beside rails that work, an idle card of another model is a spare.
  NicList usable = rails;
  std::erase_if(usable, [](const Nic* nic) { return !nic->unusable.empty(); });
  std::erase_if(rails, [&](const Nic* nic) {
    return !usable.empty() && std::ranges::none_of(usable, [&](const Nic* other) {
      return other->at.ids == nic->at.ids;
    });
  });
  return rails;
}

}  // namespace locus::check
