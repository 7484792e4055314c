// What stands between a GPU and its NICs or its peers: ACS, the IOMMU, and a missing kernel module.

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "check/common.hpp"
#include "gpu/unlisted_gpu.hpp"

namespace locus::check {
namespace {

constexpr Rule acs_redirect{"acs-redirect", Severity::warning,
                            "Access Control Services on a PCIe switch redirect traffic between a "
                            "GPU and its nearest NIC, or between two GPUs. Root ports, GeForce "
                            "cards, and GPUs that NVLink or xGMI is known to join are no finding.",
                            "Traffic from a GPU to a NIC or to another GPU detours through the "
                            "CPU, which slows it or hangs it.",
                            "Turn ACS off in the BIOS, or until the next boot with `setpci -s PORT "
                            "ECAP_ACS+6.w=0`. A host that passes devices to guests needs it on."};
constexpr Rule iommu_translation{
    "iommu-translation", Severity::warning,
    "A GPU that reaches a NIC or another GPU over PCIe, or that NIC, is in an IOMMU group of type "
    "DMA or DMA-FQ.",
    "Direct transfers from a GPU to a NIC or to another GPU are slow, or fail.",
    "Boot with iommu=pt (on Arm, iommu.passthrough=1)."};
constexpr Rule gpudirect_missing{
    "gpudirect-missing", Severity::warning,
    "NVIDIA's proprietary kernel module runs on InfiniBand or RoCE without nvidia_peermem or "
    "nv_peer_mem. The open module on Linux 5.12 or later needs neither.",
    "Messages between GPUs of two nodes are copied through host memory.",
    "Run `modprobe nvidia-peermem`, or use NVIDIA's open kernel modules on Linux 5.12 or "
    "later."};
constexpr std::array gpudirect_rules{&acs_redirect, &iommu_translation, &gpudirect_missing};

struct Pairing {
  const Gpu* gpu;
  const Nic* nic;
};

/// GeForce cards have no direct transfers to lose.
bool has_gpudirect(const Gpu& gpu) {
  return !gpu.lost && gpu.name.find("GeForce") == std::string::npos;
}

std::vector<Pairing> gpudirect_pairings(const Topology& topology) {
  const NicList fabric = rdma_fabric(topology);
  std::vector<Pairing> pairings;
  for (const Gpu* gpu : gpu_cards(topology)) {
    if (!has_gpudirect(*gpu)) continue;
    for (const Nic* nic : nearest_nics(topology, fabric, gpu->at)) pairings.push_back({gpu, nic});
  }
  return pairings;
}

struct PciPeer {
  std::string label;
  std::string name;
  const Attachment* at;

  template <class Device>
  static PciPeer of(const Device* device) {
    return {label_of(*device), name_of(*device), &device->at};
  }
};

/// Two devices that reach each other's memory over PCIe.
using PeerPath = std::pair<PciPeer, PciPeer>;

/// NVLink and xGMI pass neither ACS nor the IOMMU.
bool are_linked(const Topology& topology, const Gpu& a, const Gpu& b) {
  if (!a.link_domain.empty() && a.link_domain == b.link_domain) return true;
  return std::ranges::any_of(topology.gpu_links(), [&](const GpuLink& link) {
    if (link.peer == GpuLinkPeer::nvswitch) return link.from == a.id;
    return link.peer == GpuLinkPeer::gpu &&
           std::minmax(link.from, link.to) == std::minmax(a.id, b.id);
  });
}

std::vector<PeerPath> peer_paths(const Topology& topology, const std::vector<Pairing>& pairings) {
  std::vector<PeerPath> paths;
  paths.reserve(pairings.size());
  for (const auto& [gpu, nic] : pairings) paths.emplace_back(PciPeer::of(gpu), PciPeer::of(nic));
  GpuList gpus = gpu_cards(topology);
  std::erase_if(gpus, [](const Gpu* gpu) {
    return !has_gpudirect(*gpu) || has_no_driver(*gpu) || has_foreign_driver(*gpu);
  });
  for (auto a = gpus.begin(); a != gpus.end(); ++a) {
    for (const Gpu* b : std::span{a + 1, gpus.end()}) {
      if ((*a)->vendor == b->vendor && !are_linked(topology, **a, *b))
        paths.emplace_back(PciPeer::of(*a), PciPeer::of(b));
    }
  }
  return paths;
}

/// The bridges that traffic between the two crosses. None unless they share a switch: a root
/// port's traffic reaches the CPU anyway.
std::vector<std::string> bridges_between(const Attachment& a, const Attachment& b) {
  const auto [from_a, from_b] = std::ranges::mismatch(a.pci_path, b.pci_path);
  if (from_a - a.pci_path.begin() < 2) return {};
  std::vector<std::string> bridges{from_a, a.pci_path.end()};
  bridges.insert(bridges.end(), from_b, b.pci_path.end());
  return bridges;
}

void check_acs(const Node& node, const std::vector<PeerPath>& paths, Report& report) {
  std::set<std::string> unreadable;
  std::set<std::string> told;  // eight GPUs on one switch are 28 pairs
  for (const auto& [one, other] : paths) {
    std::vector<std::string> redirecting;
    for (const std::string& address : bridges_between(*one.at, *other.at)) {
      const PciHealth* bridge = health_at(node, address);
      if (!bridge || !bridge->acs_redirects) {
        unreadable.insert(address);
      } else if (*bridge->acs_redirects) {
        redirecting.push_back(address);
      }
    }
    const std::size_t before = told.size();
    told.insert(redirecting.begin(), redirecting.end());
    if (told.size() == before) continue;
    report.find(acs_redirect,
                fmt::format("between {} and {}, ACS redirects peer traffic at port {}", one.label,
                            other.label, some_of(redirecting)),
                {one.name, other.name});
  }
  if (unreadable.empty()) return;
  report.skip(acs_redirect,
              fmt::format("the configuration space of {} beside GPUs is unreadable; only "
                          "root may read it",
                          count_of(unreadable.size(), "switch port")));
}

void check_iommu(const Node& node, const std::vector<PeerPath>& paths, Report& report) {
  std::map<std::string, const PciPeer*> devices;
  for (const auto& [one, other] : paths) devices.insert({{one.label, &one}, {other.label, &other}});
  std::map<std::string, std::vector<std::string>> translated;
  std::map<std::string, DeviceNames> names;
  std::size_t unknown = 0;
  for (const auto& [label, peer] : devices) {
    const PciHealth* device = health_at(node, *peer->at);
    // Without a group a device has no IOMMU, unless a capture left the groups out.
    const char* const ungrouped = node.health->modules.empty() ? "" : "identity";
    const std::string type = device ? device->iommu_type.value_or(ungrouped) : "";
    if (type.starts_with("DMA")) {
      translated[type].push_back(label);
      names[type].push_back(peer->name);
    } else if (type != "identity") {
      ++unknown;
    }
  }
  for (const auto& [type, labels] : translated) {
    report.find(iommu_translation,
                fmt::format("the IOMMU group is of type {} for {}", type, some_of(labels)),
                names[type]);
  }
  if (unknown == 0) return;
  report.skip(iommu_translation, fmt::format("sysfs does not tell the IOMMU's mode for {}",
                                             count_of(unknown, "device")));
}

/// RDMA devices can map a GPU's dma-buf from Linux 5.12 on.
bool kernel_has_rdma_dma_buf(std::string_view release) {
  const auto parts = split(release.substr(0, release.find('-')), '.');
  if (parts.size() < 2) return false;
  return std::pair{parse_number(parts[0]).value_or(0), parse_number(parts[1]).value_or(0)} >=
         std::pair{5U, 12U};
}

void check_nvidia_support(const NodeHealth& health, NicKind fabric, Report& report) {
  const bool open = health.nvidia_driver.find("Open Kernel Module") != std::string::npos;
  const bool verbs = fabric == NicKind::infiniband || fabric == NicKind::roce;
  const bool peer_memory =
      health.modules.contains("nvidia_peermem") || health.modules.contains("nv_peer_mem") ||
      health.memory_peers.contains("nv_mem") || health.memory_peers.contains("nv_mem_nc");
  if ((verbs && peer_memory) ||
      (fabric == NicKind::efa && health.modules.contains("efa_nv_peermem")))
    return;
  if (!verbs) {
    report.skip(gpudirect_missing, "for this fabric it depends on how the NIC's driver was built");
  } else if (health.nvidia_driver.empty()) {
    report.skip(gpudirect_missing,
                "nvidia_peermem is not loaded, and /proc/driver/nvidia/version, which tells "
                "whether dma-buf can replace it, is unreadable");
  } else if (!open) {
    report.find(gpudirect_missing,
                "neither nvidia_peermem nor nv_peer_mem is loaded, and NVIDIA's proprietary kernel "
                "module offers no dma-buf");
  } else if (!kernel_has_rdma_dma_buf(health.kernel_release)) {
    report.skip(gpudirect_missing,
                fmt::format("nvidia_peermem is not loaded, and Linux {} has dma-buf for RDMA only "
                            "if its distribution added it",
                            quote(health.kernel_release)));
  }
}

void check_support(const NodeHealth& health, const Pairing& pairing, Report& report) {
  if (health.modules.empty()) {
    report.skip(gpudirect_missing, "the source does not list the kernel's modules");
  } else if (pairing.gpu->vendor == GpuVendor::nvidia) {
    check_nvidia_support(health, pairing.nic->kind, report);
  } else if (pairing.gpu->vendor != GpuVendor::amd || !health.memory_peers.contains("amdkfd")) {
    report.skip(gpudirect_missing,
                "for these GPUs it needs no module, but depends on how the kernel was built");
  }
}

void check_gpudirect(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  const std::vector<Pairing> pairings = gpudirect_pairings(node.topology);
  const std::vector<PeerPath> paths = peer_paths(node.topology, pairings);
  if (paths.empty()) return;
  std::string why = why_pci_is_opaque(node);
  for (const Pairing& pairing : pairings) {
    if (node.health) {
      check_support(*node.health, pairing, report);
    } else {
      report.skip(gpudirect_missing, why);
    }
  }
  if (has_nvidia_root_port(node, *paths.front().first.at)) {
    why = "Grace systems need their IOMMU on, and ACS as their vendor sets it";
  }
  if (why.empty()) {
    check_acs(node, paths, report);
    check_iommu(node, paths, report);
  } else {
    report.skip(acs_redirect, why);
    report.skip(iommu_translation, why);
  }
}

}  // namespace

constexpr Family gpudirect_family{
    .rules = gpudirect_rules, .run = check_gpudirect, .is_about_the_node = true};

}  // namespace locus::check
