// A node against a known-good one of its kind. Names, UUIDs and masks differ between healthy twins,
// and so can PCI addresses.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "inspect/check_common.hpp"
#include "inspect/outline.hpp"
#include "model/names.hpp"

namespace locus::check {
namespace {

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
  explicit Comparison(Report& report) : report_{report} {}

  void differ(std::string evidence) { report_.find(Fault::unlike_expected, std::move(evidence)); }

  void lack(std::string_view what) {
    report_.skip(Fault::unlike_expected, fmt::format("only one of the sources tells the {}", what));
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
  Report& report_;
};

std::vector<Trait> processor_traits(const Topology& topology) {
  const std::string& model = topology.facts().cpu_model;
  return {{"CPU model", model.empty() ? std::nullopt : std::optional{join(words(model), " ")}},
          {"number of packages", unless_none(topology.packages().size())},
          {"number of NUMA nodes with CPUs",
           unless_none(topology.numa_nodes_of(topology.cpus()).size())},
          {"number of cores", unless_none(topology.cores().size())},
          {"number of CPUs", unless_none(topology.cpus().size())}};
}

void compare_memory(const Node& ours, const Topology& good, Comparison& comparison) {
  // Firmware and kernels reserve different amounts. One DIMM in 24 is 4%.
  constexpr double tolerance = 0.03;
  for (const NumaNode& expected : good.numa_nodes()) {
    if (expected.gpu_memory) continue;
    const NumaNode* node = ours.topology.find_numa_node(expected.id);
    // A description file can leave out the nodes that its writer was not allowed to use.
    std::optional<std::uint64_t> bytes;
    if (node || ours.health) bytes = node ? node->memory_bytes : 0;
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
  if (at.numa_node) specimen.traits[1].value = std::to_string(at.numa_node->value);
  if (const PciHealth* health = health_at(node, at))
    specimen.traits[2].value = spelled(health->current.lanes);
  return specimen;
}

/// NVLinks or xGMI links. None is a fact only if the source could have listed some.
std::optional<std::string> count_gpu_links(const Node& node, const Gpu& gpu) {
  if (const NvmlGpu* answer = nvml_of(node, gpu)) return std::to_string(answer->links.size());
  if (node.topology.gpu_links().empty() || !gpu.unusable.empty()) return std::nullopt;
  unsigned count = 0;
  for (const GpuLink& link : node.topology.gpu_links()) {
    const bool own = link.from == gpu.id || (link.peer == GpuLinkPeer::gpu && link.to == gpu.id);
    if (own && !link.count && link.kind == GpuLinkKind::nvlink) return std::nullopt;
    if (own) count += link.count.value_or(1);
  }
  return std::to_string(count);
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
        !nics.empty() && !gpu->at.pci_path.empty()) {
      path = describe(path_between(topology, gpu->at, nics.front()->at).kind);
    }
    Specimen& specimen = specimens.emplace_back(specimen_at(node, label_of(*gpu), gpu->at));
    specimen.traits.push_back(
        {"number of parts", std::to_string(std::max<std::size_t>(units, gpu->tiles))});
    specimen.traits.push_back({"number of GPU links", count_gpu_links(node, *gpu)});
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
  for (const Specimen& device : good)
    comparison.differ(fmt::format("the expected {} is missing", device.label));
  for (const Specimen& device : ours) comparison.differ(fmt::format("{} is extra", device.label));
}

}  // namespace

void check_against(const Node& node, const Node& expected, Report& report) {
  Comparison comparison{report};
  comparison.compare("this node", processor_traits(node.topology),
                     processor_traits(expected.topology));
  compare_memory(node, expected.topology, comparison);
  compare_devices(gpu_specimens(node), gpu_specimens(expected), comparison);
  const bool with_ethernet = !may_omit_ethernet(node) && !may_omit_ethernet(expected);
  if (may_omit_ethernet(node) != may_omit_ethernet(expected)) comparison.lack("Ethernet NICs");
  compare_devices(nic_specimens(node, with_ethernet), nic_specimens(expected, with_ethernet),
                  comparison);
}

}  // namespace locus::check
