// A node against a known-good one of its kind. Names, UUIDs and masks differ between healthy twins,
// and so can PCI addresses.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "check/common.hpp"
#include "model/names.hpp"
#include "render/outline.hpp"

namespace locus::check {
namespace {

constexpr Rule unlike_expected{
    "unlike-expected", Severity::warning, "Jobs run differently here than on the known-good node.",
    "Repair the node or, if the change is meant, take a new snapshot to compare with."};
constexpr std::array expected_rules{&unlike_expected};

/// One thing that twins have in common.
struct Trait {
  std::string_view name;
  std::optional<std::string> value;
};

/// A GPU's or NIC's PCI function. Devices of one sort list the same traits, the model first.
struct Specimen {
  std::string label;
  const Attachment* at = nullptr;
  std::vector<Trait> traits;
};

template <class Value>
std::optional<std::string> spelled(const std::optional<Value>& value) {
  return value ? std::optional{fmt::format("{}", *value)} : std::nullopt;
}

std::optional<std::string> unless_none(std::size_t count) {
  return count == 0 ? std::nullopt : std::optional{std::to_string(count)};
}

class Comparison {
 public:
  Comparison(const Node& ours, const Node& good, Report& report)
      : ours_are_all_{lists_all_devices(ours)},
        good_are_all_{lists_all_devices(good)},
        report_{report} {}

  void differ(std::string evidence) { report_.find(unlike_expected, std::move(evidence)); }

  void lack(std::string_view what) {
    report_.skip(unlike_expected, fmt::format("only one of the sources tells the {}", what));
  }

  void miss(std::string_view device) {
    left_over(fmt::format("the expected {} is missing", device), ours_are_all_);
  }

  void add(std::string_view device) {
    left_over(fmt::format("{} is extra", device), good_are_all_);
  }

  void compare(std::string_view owner, const std::vector<Trait>& ours,
               const std::vector<Trait>& good) {
    for (std::size_t index = 0; index < ours.size(); ++index) {
      const auto& [name, value] = ours[index];
      const auto& expected = good[index].value;
      if (value.has_value() != expected.has_value()) lack(name);
      if (!value || !expected || value == expected) continue;
      differ(fmt::format("{}: {} is {}, expected {}", owner, name, *value, *expected));
    }
  }

 private:
  void left_over(std::string evidence, bool is_certain) {
    if (is_certain) {
      differ(std::move(evidence));
    } else {
      report_.skip(unlike_expected, evidence + ", but one source may list only some devices");
    }
  }

  bool ours_are_all_;
  bool good_are_all_;
  Report& report_;
};

std::vector<Trait> processor_traits(const Node& node) {
  const Topology& topology = node.topology;
  const std::string& model = topology.facts().cpu_model;
  const auto if_all = [&](std::size_t count) {
    return unless_none(lists_all_cpus(node) ? count : 0);
  };
  return {{"CPU model", model.empty() ? std::nullopt : std::optional{join(words(model), " ")}},
          {"number of packages", if_all(topology.packages().size())},
          {"number of NUMA nodes with CPUs",
           if_all(lists_numa_nodes(topology) ? topology.numa_nodes_of(topology.cpus()).size() : 0)},
          {"number of cores", if_all(topology.cores().size())},
          {"number of CPUs", if_all(topology.cpus().size())}};
}

void compare_memory(const Node& ours, const Topology& good, Comparison& comparison) {
  // Firmware and kernels reserve different amounts. One DIMM in 24 is 4%.
  constexpr double tolerance = 0.03;
  for (const NumaNode& expected : good.numa_nodes()) {
    if (expected.gpu_memory) continue;
    const NumaNode* node = ours.topology.find_numa_node(expected.id);
    // A description file can leave out the nodes that its writer was not allowed to use.
    std::optional<std::uint64_t> bytes;
    if (node || (ours.health && lists_numa_nodes(ours.topology)))
      bytes = node ? node->memory_bytes : 0;
    if (!bytes || !expected.memory_bytes) {
      if (bytes != expected.memory_bytes) comparison.lack("memory sizes");
      continue;
    }
    const auto wanted = static_cast<double>(*expected.memory_bytes);
    if (std::abs(static_cast<double>(*bytes) - wanted) <= tolerance * wanted) continue;
    comparison.differ(fmt::format("NUMA node {}: memory is {}, expected {}", expected.id.value,
                                  describe_bytes(*bytes), describe_bytes(*expected.memory_bytes)));
  }
}

Specimen specimen_at(const Node& node, std::string label, const Attachment& at) {
  Specimen specimen{std::move(label), &at, {{"PCI id"}, {"NUMA node"}, {"PCIe width"}}};
  if (at.ids)
    specimen.traits[0].value = fmt::format("{:04x}:{:04x}", at.ids->vendor, at.ids->device);
  // locus may have numbered the nodes of a partial description itself.
  if (at.numa_node && describes_whole_node(node.topology) && lists_numa_nodes(node.topology))
    specimen.traits[1].value = std::to_string(at.numa_node->value);
  if (const PciHealth* health = health_at(node, at))
    specimen.traits[2].value = spelled(health->current.lanes);
  return specimen;
}

std::vector<GpuLink> links_of(const Topology& topology, const Gpu& gpu) {
  std::vector<GpuLink> links = topology.gpu_links();
  std::erase_if(links, [&](const GpuLink& link) {
    return link.from != gpu.id && (link.peer != GpuLinkPeer::gpu || link.to != gpu.id);
  });
  return links;
}

/// None is a fact only if the source could have listed some, and the GPUs at their far ends.
bool lists_all_links(const Node& node, const Gpu& gpu) {
  return !node.topology.gpu_links().empty() && gpu.unusable.empty() &&
         describes_whole_node(node.topology);
}

/// NVLinks or xGMI links.
std::optional<std::string> count_gpu_links(const Node& node, const Gpu& gpu) {
  if (const NvmlGpu* answer = nvml_of(node, gpu)) return std::to_string(answer->links.size());
  const bool all = lists_all_links(node, gpu);
  unsigned count = 0;
  for (const GpuLink& link : links_of(node.topology, gpu)) {
    const bool is_one = link.kind == GpuLinkKind::xgmi && link.peer == GpuLinkPeer::cpu;
    if ((!link.count && !is_one) || (!all && link.peer != GpuLinkPeer::nvswitch))
      return std::nullopt;
    count += link.count.value_or(1);
  }
  return all ? std::to_string(count) : unless_none(count);
}

/// Some sources tell which of AMD's GPUs are linked, but not by how many links.
std::optional<std::string> count_xgmi_peers(const Node& node, const Gpu& gpu) {
  if (gpu.vendor != GpuVendor::amd || !lists_all_links(node, gpu)) return std::nullopt;
  return std::to_string(
      std::ranges::count(links_of(node.topology, gpu), GpuLinkPeer::gpu, &GpuLink::peer));
}

std::vector<Specimen> gpu_specimens(const Node& node) {
  const Topology& topology = node.topology;
  const NicList fabric = rdma_fabric(topology);
  std::vector<Specimen> specimens;
  for (const Gpu* gpu : gpu_cards(topology)) {
    const auto units = std::ranges::count_if(topology.gpus(), [&](const Gpu& other) {
      return &other == gpu || (gpu->at.address && other.at.address == gpu->at.address);
    });
    std::optional<std::string> path;
    if (const NicList nics = nearest_nics(topology, fabric, gpu->at);
        !nics.empty() && !gpu->at.pci_path.empty() && describes_whole_node(topology)) {
      path = describe(path_between(topology, gpu->at, nics.front()->at).kind);
    }
    Specimen& specimen = specimens.emplace_back(specimen_at(node, label_of(*gpu), gpu->at));
    const std::size_t parts = std::max<std::size_t>(units, gpu->tiles);
    const bool tells_parts = parts > 1 || gpu->runtime_order || knows_drivers_view(node, *gpu);
    specimen.traits.push_back({"number of parts", unless_none(tells_parts ? parts : 0)});
    specimen.traits.push_back({"number of GPU links", count_gpu_links(node, *gpu)});
    specimen.traits.push_back({"number of xGMI peers", count_xgmi_peers(node, *gpu)});
    specimen.traits.push_back({"path to the nearest NIC", path});
  }
  return specimens;
}

std::optional<std::string> count_ports_up(const Nic& nic) {
  const auto known = [](const NicPort& port) { return port.up.has_value(); };
  if (nic.ports.empty() || !std::ranges::all_of(nic.ports, known)) return std::nullopt;
  return std::to_string(active_ports(nic).size());
}

/// NCCL's files and nvidia-smi's matrix list only RDMA adapters.
bool may_omit_ethernet(const Node& node) {
  return !node.health &&
         std::ranges::count(node.topology.nics(), NicKind::ethernet, &Nic::kind) == 0;
}

std::vector<Specimen> nic_specimens(const Node& node, bool with_ethernet) {
  std::vector<Specimen> specimens;
  for (const Nic& nic : node.topology.nics()) {
    if (nic.physical_function) continue;  // these come and go with guests
    if (!with_ethernet && nic.kind == NicKind::ethernet) continue;
    const PciHealth* health = health_at(node, nic.at);
    const bool named =
        !nic.rdma_device.empty() || !nic.cxi_device.empty() || !nic.interfaces.empty();
    std::optional<std::string> pcie_gbps;
    if (nic.at.pcie_gbps) pcie_gbps = fmt::format("{:.0f}", *nic.at.pcie_gbps);
    Specimen& specimen = specimens.emplace_back(specimen_at(node, label_of(nic), nic.at));
    specimen.traits.insert(
        specimen.traits.end(),
        {{"kind",
          named && nic.at.ids ? std::optional{std::string{describe(nic.kind)}} : std::nullopt},
         {"number of ports up", count_ports_up(nic)},
         {"rate in Gb/s", spelled(rate_gbps(nic))},
         {"PCIe speed in GT/s", health ? spelled(health->current.gigatransfers) : std::nullopt},
         {"PCIe bandwidth in Gb/s", pcie_gbps}});
  }
  return specimens;
}

bool may_be_same_model(const Specimen& a, const Specimen& b) {
  return !a.at->ids || !b.at->ids || a.at->ids == b.at->ids;
}

/// Pairs devices by ever weaker likeness; those left over are missing or extra.
void compare_devices(std::vector<Specimen> ours, std::vector<Specimen> good,
                     Comparison& comparison) {
  const auto pair_off = [&](auto alike) {
    std::erase_if(ours, [&](const Specimen& device) {
      const auto twin =
          std::ranges::find_if(good, [&](const Specimen& other) { return alike(device, other); });
      if (twin == good.end()) return false;
      comparison.compare(device.label, device.traits, twin->traits);
      good.erase(twin);
      return true;
    });
  };
  const auto same_slot = [](auto& a, auto& b) {
    return a.at->address && a.at->address == b.at->address;
  };
  pair_off([&](auto& a, auto& b) { return may_be_same_model(a, b) && same_slot(a, b); });
  pair_off([](auto& a, auto& b) {
    return may_be_same_model(a, b) && a.at->numa_node == b.at->numa_node;
  });
  pair_off(may_be_same_model);
  pair_off(same_slot);
  for (const Specimen& device : good) comparison.miss(device.label);
  for (const Specimen& device : ours) comparison.add(device.label);
}

void check_against(const Subject& subject, Report& report) {
  if (!subject.expected) return;
  const Node& node = subject.node;
  const Node& expected = *subject.expected;
  Comparison comparison{node, expected, report};
  comparison.compare("this node", processor_traits(node), processor_traits(expected));
  compare_memory(node, expected.topology, comparison);
  compare_devices(gpu_specimens(node), gpu_specimens(expected), comparison);
  const bool with_ethernet = !may_omit_ethernet(node) && !may_omit_ethernet(expected);
  if (may_omit_ethernet(node) != may_omit_ethernet(expected)) comparison.lack("Ethernet NICs");
  compare_devices(nic_specimens(node, with_ethernet), nic_specimens(expected, with_ethernet),
                  comparison);
}

}  // namespace

constexpr Family expected_family{expected_rules, check_against};

}  // namespace locus::check
