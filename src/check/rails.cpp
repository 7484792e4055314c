// Tells the NICs that carry a job's traffic from those for storage and management.

#include <algorithm>
#include <set>
#include <utility>

#include "check/common.hpp"

namespace locus::check {
namespace {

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

}  // namespace

NicList rail_nics(const Topology& topology) {
  NicList nics = fabric_hardware(topology);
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

}  // namespace locus::check
