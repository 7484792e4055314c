// Whether the node's parts are near each other, and whether its firmware says so.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/common.hpp"

namespace locus::check {
namespace {

constexpr Rule gpu_without_near_nic{
    "gpu-without-near-nic", Severity::warning,
    "All usable fabric NICs are on other packages than a GPU's. A single card that serves both "
    "packages is no finding.",
    "Its messages cross the link between CPU packages, where libraries turn GPUDirect off.",
    "Bring up a NIC on that package, or move one to a slot there."};
constexpr Rule locality_missing{
    "locality-missing", Severity::warning,
    "A GPU or fabric NIC has no NUMA node, or several packages form one node.",
    "Neither locus nor any library can put a rank near its devices.",
    "Update the BIOS and turn node interleaving off in it, or state the locality with "
    "--override."};
constexpr Rule numa_node_without_memory{
    "numa-node-without-memory", Severity::warning, "A NUMA node has CPUs and no memory.",
    "All memory that these CPUs use is remote.",
    "Look for missing or failed DIMMs, or choose fewer NUMA nodes a package in the BIOS."};
constexpr std::array locality_rules{&gpu_without_near_nic, &locality_missing,
                                    &numa_node_without_memory};

void check_node_memory(const Topology& topology, Report& report) {
  const bool has_sizes = has_memory_sizes(topology);
  for (const NumaNode& node : topology.numa_nodes()) {
    if (node.cpus.empty()) continue;
    if (!has_sizes || !node.memory_bytes) {
      report.skip(numa_node_without_memory, "the source lacks the nodes' memory sizes");
    } else if (*node.memory_bytes == 0) {
      report.find(numa_node_without_memory, fmt::format("NUMA node {} has {} and no memory",
                                                        node.id.value, label_of(node.cpus)));
    }
  }
}

/// A hypervisor may show each CPU as a package, and a source without NUMA nodes is given one.
void check_only_node(const Node& node, Report& report) {
  const Topology& topology = node.topology;
  const std::size_t packages = topology.packages().size();
  if (!lists_all_cpus(node)) {
    report.skip(locality_missing, "the source may lack some of the node's CPUs");
  } else if (packages < 2 || (node.health && node.health->virtual_machine)) {
    return;
  } else if (!node.health || !lists_numa_nodes(topology)) {
    report.skip(
        locality_missing,
        fmt::format("{} packages appear as one NUMA node, but the source may lack the nodes, "
                    "or be of a virtual machine",
                    packages));
  } else {
    report.find(locality_missing, fmt::format("{} packages appear as one NUMA node", packages));
  }
}

/// Whether the source would name the device's NUMA node if the firmware did.
bool would_tell_node(const Node& node, const Attachment& device) {
  if (const PciHealth* health = health_at(node, device)) return health->tells_numa_node;
  return device.address && !device.pci_path.empty() && lists_all_cpus(node);
}

void check_firmware(const Node& node, Report& report) {
  const Topology& topology = node.topology;
  const NicList fabric = rdma_fabric(topology);
  if (topology.cpus().empty() || (fabric.empty() && topology.gpus().empty())) return;
  if (topology.numa_nodes_of(topology.cpus()).size() < 2) {
    check_only_node(node, report);
    return;
  }
  std::vector<std::string> unplaced;
  DeviceNames names;
  const auto judge = [&](const auto& device) {
    if (is_placed(topology, device.at)) return;
    if (!would_tell_node(node, device.at)) {
      report.skip(locality_missing, "the source does not tell where some devices hang");
    } else {
      unplaced.push_back(label_of(device));
      names.push_back(name_of(device));
    }
  };
  for (const Gpu* gpu : gpu_cards(topology)) judge(*gpu);
  for (const Nic* nic : fabric) judge(*nic);
  if (unplaced.empty()) return;
  report.find(locality_missing,
              fmt::format("the firmware names no NUMA node for {}", some_of(unplaced)), names);
}

/// Many nodes are built with one card for both packages.
void check_near_nics(const Node& node, Report& report) {
  const Topology& topology = node.topology;
  const NicList fabric = rdma_fabric(topology);
  if (fabric.empty()) return;
  GpuList far;
  bool some_near = false;
  for (const Gpu* gpu : gpu_cards(topology)) {
    if (!gpu->unusable.empty()) continue;
    const Nic& nic = *nearest_nics(topology, fabric, gpu->at).front();
    const auto placed = [&](const Nic* each) { return is_placed(topology, each->at); };
    if (path_between(topology, gpu->at, nic.at).kind != PathKind::system) {
      some_near = true;
    } else if (is_placed(topology, gpu->at) && std::ranges::all_of(fabric, placed)) {
      far.push_back(gpu);
    } else {
      report.skip(gpu_without_near_nic, "the locality of some devices is unknown");
    }
  }
  std::set<std::string> cards;
  for (const Nic& nic : topology.nics()) {
    if (nic.kind == fabric.front()->kind && !nic.physical_function) cards.insert(card_of(nic));
  }
  if (far.empty()) return;
  // SYS in nvidia-smi's matrix can be the next NUMA node of the same package.
  if (!lists_all_devices(node) || topology.packages().empty()) {
    report.skip(
        gpu_without_near_nic,
        fmt::format("no listed fabric NIC is on the NUMA node of {}, but the source may lack "
                    "NICs, or which nodes share a package",
                    label_of(far)));
    return;
  }
  if (some_near && cards.size() < 2) {
    report.skip(
        gpu_without_near_nic,
        fmt::format(
            "the node's only fabric card is on another package than {}, which may be so by design",
            label_of(far)));
    return;
  }
  const Nic& nearest = *nearest_nics(topology, fabric, far.front()->at).front();
  report.find(gpu_without_near_nic,
              fmt::format("no fabric NIC is usable on the package of {}; the nearest is {}",
                          label_of(far), label_of(nearest)),
              names_of(far));
}

/// A source that left out a whole kind of part cannot show that nothing is wrong with it.
void note_missing_parts(const Node& node, Report& report) {
  const Topology& topology = node.topology;
  if (topology.cpus().empty()) {
    for (const Rule* rule : {&locality_missing, &numa_node_without_memory}) {
      report.skip(*rule, "the source describes no CPUs");
    }
  }
  const bool whole_capture =
      node.health && !node.health->modules.empty() && !node.health->network_names.empty();
  const auto is_described = [](const Nic& nic) {
    return nic.unusable.empty() || !nic.ports.empty();
  };
  if (whole_capture || std::ranges::any_of(topology.nics(), is_described)) return;
  for (const Family* family : {&pcie_family, &ports_family}) {
    for (const Rule* rule : family->rules) report.skip(*rule, "the source describes no NICs");
  }
  if (topology.gpus().empty()) return;
  for (const Rule* rule : gpudirect_family.rules)
    report.skip(*rule, "the source describes no NICs");
  report.skip(gpu_without_near_nic, "the source describes no NICs");
}

void check_locality(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  check_node_memory(node.topology, report);
  check_firmware(node, report);
  check_near_nics(node, report);
  note_missing_parts(node, report);
}

}  // namespace

constexpr Family locality_family{
    .rules = locality_rules, .run = check_locality, .is_about_the_node = true};

}  // namespace locus::check
