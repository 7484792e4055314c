// PCIe links that run below what both their ends support.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/common.hpp"
#include "gpu/nvidia/nvidia.hpp"

namespace locus::check {
namespace {

constexpr Rule pcie_link_degraded{
    "pcie-link-degraded", Severity::error,
    "A link above a GPU or fabric NIC is slower or narrower than both of its ends support. These "
    "are no finding: the speed of a GPU under 50% load, an idle Radeon's width, links inside a "
    "GPU's package, GPUs with NVLink or xGMI to the CPU, virtual functions, and Ethernet up to 10 "
    "Gb/s.",
    "All transfers over this link are slower by the same ratio.",
    "Reseat the card and its riser. Check the slot's wiring, and its speed and bifurcation "
    "in the BIOS."};
constexpr std::array pcie_rules{&pcie_link_degraded};

struct PcieLink {
  std::string upper;
  std::vector<std::string> devices;  ///< those beneath it
  DeviceNames names;
  bool may_rest = true;    ///< all of them are GPUs that may be idle
  bool may_narrow = true;  ///< and Radeons, which also turn lanes off then
  bool in_slot = true;     ///< none of them is a module, whose board wires all lanes
};

/// By the address of their lower end.
using PcieLinks = std::map<std::string, PcieLink>;

struct LinkUser {
  std::string label;
  std::string name;
  const Attachment* at = nullptr;
  bool gpu = false;
  bool may_rest = false;
  bool may_narrow = false;
  bool in_slot = true;
};

LinkUser link_user(const Node& node, const Gpu& gpu) {
  constexpr unsigned busy_from_percent = 50;
  std::optional<unsigned> busy;
  if (const PciHealth* health = health_at(node, gpu.at)) busy = health->busy_percent;
  if (const NvmlGpu* answer = nvml_of(node, gpu)) busy = answer->busy_percent;
  const bool may_rest = busy.value_or(0) < busy_from_percent;
  const bool radeon = gpu.vendor == GpuVendor::amd && is_display_card(gpu);
  const bool module = gpu.vendor == GpuVendor::nvidia && is_sxm_module(gpu.at.ids, gpu.name);
  return {label_of(gpu), name_of(gpu), &gpu.at, true, may_rest, may_rest && radeon, !module};
}

/// Where NVLink or xGMI joins a GPU to the CPU, PCIe only configures it.
bool bypasses_pcie(const Node& node, const Gpu& gpu) {
  return has_nvidia_root_port(node, gpu.at) ||
         std::ranges::any_of(node.topology.gpu_links(), [&](const GpuLink& link) {
           return link.from == gpu.id && link.peer == GpuLinkPeer::cpu;
         });
}

std::vector<LinkUser> link_users(const Node& node) {
  std::vector<LinkUser> users;
  for (const Gpu* gpu : gpu_cards(node.topology)) {
    if (!gpu->lost && !bypasses_pcie(node, *gpu)) users.push_back(link_user(node, *gpu));
  }
  for (const Nic* nic : fabric_among(usable_nics(node.topology))) {
    // A virtual function has no link of its own, and an office port cannot fill one.
    constexpr double office_gbps = 10;
    const bool office =
        nic->kind == NicKind::ethernet && rate_gbps(*nic).value_or(0) <= office_gbps;
    if (!nic->physical_function && !office) users.push_back({label_of(*nic), nic->name, &nic->at});
  }
  return users;
}

/// AMD's and Intel's GPUs hang behind a switch inside their own package.
bool is_inside_gpu(const Node& node, const LinkUser& user) {
  constexpr unsigned amd_gpus = 0x1002;
  constexpr unsigned amd_cpus = 0x1022;
  const std::vector<std::string>& path = user.at->pci_path;
  const PciHealth* port = path.size() > 2 ? health_at(node, path.back()) : nullptr;
  if (!user.gpu || port == nullptr || !user.at->ids) return false;
  const std::uint16_t vendor = user.at->ids->vendor;
  return port->vendor == vendor || (vendor == amd_gpus && port->vendor == amd_cpus);
}

/// A link joins a port to what hangs on it. The step from a switch's upstream port to a downstream
/// one is none. Returns false if the device has no port above it.
bool add_links_above(const Node& node, const LinkUser& user, PcieLinks& links) {
  std::vector<std::string> chain = user.at->pci_path;
  if (!user.at->address || chain.size() < 2) return false;
  chain.push_back(user.at->address->to_string());
  if (is_inside_gpu(node, user)) chain.resize(chain.size() - 2);
  for (; chain.size() > 2; chain.resize(chain.size() - 2)) {
    const std::string& upper = chain[chain.size() - 2];
    // The functions of one card share their link.
    const auto known =
        std::ranges::find(links, upper, [](auto& link) { return link.second.upper; });
    PcieLink& link = known != links.end() ? known->second : links[chain.back()];
    link.upper = upper;
    link.devices.push_back(user.label);
    link.names.push_back(user.name);
    link.may_rest = link.may_rest && user.may_rest;
    link.may_narrow = link.may_narrow && user.may_narrow;
    link.in_slot = link.in_slot && user.in_slot;
  }
  return true;
}

bool is_known(const PcieRate& rate) { return rate.gigatransfers && rate.lanes; }

struct LinkGaps {
  std::vector<std::string> unreadable;
  std::vector<std::string> resting;
  std::vector<std::string> halved;
};

/// Many slots wire half of their port's lanes, and sysfs does not tell which. A like device that
/// has more speaks against that.
bool may_be_wired_so(const Node& node, const PcieLinks& links, const PciHealth& lower,
                     unsigned lanes) {
  return 2 * *lower.current.lanes == lanes && std::ranges::none_of(links, [&](const auto& link) {
           const PciHealth* other = health_at(node, link.first);
           return other && other->vendor == lower.vendor && other->most == lower.most &&
                  other->current.lanes > lower.current.lanes;
         });
}

void judge_link(const Node& node, const std::string& address, const PcieLinks& links,
                LinkGaps& gaps, Report& report) {
  const PcieLink& link = links.at(address);
  const PciHealth* lower = health_at(node, address);
  const PciHealth* upper = health_at(node, link.upper);
  if (!lower || !upper || !is_known(lower->current) || !is_known(lower->most) ||
      !is_known(upper->most)) {
    gaps.unreadable.push_back(address);
    return;
  }
  const double speed = std::min(*lower->most.gigatransfers, *upper->most.gigatransfers);
  const unsigned lanes = std::min(*lower->most.lanes, *upper->most.lanes);
  const bool slow = *lower->current.gigatransfers < speed;
  const bool narrow = *lower->current.lanes < lanes;
  const bool halved = link.in_slot && may_be_wired_so(node, links, *lower, lanes);
  if ((slow && !link.may_rest) || (narrow && !link.may_narrow && !halved)) {
    report.find(pcie_link_degraded,
                fmt::format("the link from {} to {} runs at {:g} GT/s x{}, but both ends support "
                            "{:g} GT/s x{}; it serves {}",
                            link.upper, address, *lower->current.gigatransfers,
                            *lower->current.lanes, speed, lanes, some_of(link.devices)),
                link.names);
  } else if (halved && !link.may_narrow) {
    gaps.halved.push_back(address);
  } else if (slow || narrow) {
    gaps.resting.push_back(address);
  }
}

void check_pcie_links(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  const std::vector<LinkUser> users = link_users(node);
  if (users.empty()) return;
  if (const std::string why = why_pci_is_opaque(node); !why.empty()) {
    report.skip(pcie_link_degraded, why);
    return;
  }
  PcieLinks links;
  LinkGaps gaps;
  for (const LinkUser& user : users) {
    if (!add_links_above(node, user, links)) gaps.unreadable.push_back(user.label);
  }
  for (const auto& [address, link] : links) judge_link(node, address, links, gaps, report);
  if (!gaps.unreadable.empty()) {
    report.skip(pcie_link_degraded,
                fmt::format("sysfs does not describe the link above {}", some_of(gaps.unreadable)));
  }
  if (!gaps.halved.empty()) {
    report.skip(
        pcie_link_degraded,
        fmt::format("the link above {} has half of the lanes that both ends support, but the "
                    "slot may be wired so; --expect can tell",
                    some_of(gaps.halved)));
  }
  if (!gaps.resting.empty()) {
    report.skip(pcie_link_degraded,
                fmt::format("the link above {} is slowed down, as is normal for an idle GPU; check "
                            "again under load",
                            some_of(gaps.resting)));
  }
}

}  // namespace

constexpr Family pcie_family{
    .rules = pcie_rules, .run = check_pcie_links, .is_about_the_node = true};

}  // namespace locus::check
