#include "check/common.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "core/text.hpp"

namespace locus::check {
namespace {

std::string with_address(const std::string& name, const Attachment& at) {
  if (!at.address || at.address->to_string() == name) return name;
  return fmt::format("{} ({})", name, at.address->to_string());
}

}  // namespace

bool has_memory_sizes(const Topology& topology) {
  return std::ranges::any_of(topology.numa_nodes(),
                             [](const NumaNode& node) { return node.memory_bytes > 0U; });
}

bool describes_whole_node(const Topology& topology) {
  return !topology.cores().empty() || has_memory_sizes(topology);
}

bool lists_all_cpus(const Node& node) {
  const CpuSet& cpus = node.topology.cpus();
  if (cpus.empty()) return false;
  return node.health || (describes_whole_node(node.topology) && cpus.size() > cpus.last().value);
}

bool lists_numa_nodes(const Topology& topology) {
  const std::vector<NumaNode>& nodes = topology.numa_nodes();
  if (nodes.size() != 1) return !nodes.empty();
  return nodes.front().memory_bytes || !nodes.front().distances.empty();
}

bool lists_all_devices(const Node& node) {
  const Topology& topology = node.topology;
  if (node.health) return node.health->lists_pci;
  return lists_all_cpus(node) && !(topology.gpus().empty() && topology.nics().empty());
}

bool knows_drivers_view(const Node& node, const Gpu& gpu) {
  return gpu.minor || nvml_of(node, gpu) != nullptr;
}

bool is_placed(const Topology& topology, const Attachment& device) {
  return device.numa_node || (!device.cpus.empty() && device.cpus != topology.cpus());
}

GpuList gpu_cards(const Topology& topology) {
  GpuList units;
  for (const Gpu& gpu : topology.gpus()) units.push_back(&gpu);
  GpuList cards;
  for (const GpuList& card : group_by_function(units)) cards.push_back(card.front());
  return cards;
}

NicList rdma_fabric(const Topology& topology) {
  NicList fabric = fabric_among(usable_nics(topology));
  std::erase_if(fabric, [&](const Nic* nic) {
    const bool slow = rate_gbps(*nic).value_or(slowest_roce_gbps) < slowest_roce_gbps;
    return nic->kind == NicKind::ethernet || (nic->kind == NicKind::roce && slow);
  });
  return fabric;
}

std::string card_of(const Nic& nic) {
  if (!nic.at.address) return nic.name;
  PciAddress card = *nic.at.address;
  card.function = 0;
  return card.to_string();
}

GpuList gpus_of_job(const Topology& topology, const Environment& environment) {
  GpuList gpus;
  for (const GpuId id : resolve_visibility(topology, environment).visible) {
    gpus.push_back(&topology.gpu(id));
  }
  const auto rank = parse_number(environment.get("LOCUS_LOCAL_RANK").value_or(""));
  return rank && !gpus.empty() ? GpuList{gpus[*rank % gpus.size()]} : gpus;
}

const PciHealth* health_at(const Node& node, const std::string& address) {
  if (!node.health) return nullptr;
  const auto found = node.health->functions.find(address);
  return found != node.health->functions.end() ? &found->second : nullptr;
}

const PciHealth* health_at(const Node& node, const Attachment& device) {
  return device.address ? health_at(node, device.address->to_string()) : nullptr;
}

const RdmaPortHealth& port_health(const Node& node, const Nic& nic, const NicPort& port) {
  static const RdmaPortHealth unknown;
  if (!node.health) return unknown;
  const auto found = node.health->ports.find({nic.rdma_device, port.number});
  return found != node.health->ports.end() ? found->second : unknown;
}

const NvmlGpu* nvml_of(const Node& node, const Gpu& gpu) {
  if (!node.nvml) return nullptr;
  for (const NvmlGpu& answer : node.nvml->gpus) {
    if (answer.address == gpu.at.address && answer.status == nvml::success) return &answer;
  }
  return nullptr;
}

std::string why_pci_is_opaque(const Node& node) {
  if (!node.health) return "this kind of source does not tell; check the node or a snapshot of it";
  return node.health->virtual_machine ? "a virtual machine does not see its host's PCIe state" : "";
}

bool has_nvidia_root_port(const Node& node, const Attachment& device) {
  const PciHealth* root =
      device.pci_path.size() > 1 ? health_at(node, device.pci_path[1]) : nullptr;
  return root != nullptr && root->vendor == nvidia_vendor_id;
}

std::string name_of(const Gpu& gpu) { return fmt::format("gpu{}", gpu.id.value); }

std::string label_of(const Gpu& gpu) {
  return with_address(fmt::format("GPU {}", gpu.id.value), gpu.at);
}

std::string label_of(const Nic& nic) { return with_address(nic.name, nic.at); }

std::string label_of(const GpuList& gpus) {
  RangeSet ids;
  for (const Gpu* gpu : gpus) ids.insert({gpu->id.value, gpu->id.value});
  return name_all("GPU", ids);
}

std::string label_of(const Nic& nic, const NicPort& port) {
  return fmt::format("port {} of {}", port.number, label_of(nic));
}

std::string describe_setting(const Subject& subject, std::string_view variable) {
  std::string text =
      fmt::format("{}={}", variable, quote(subject.environment.get(variable).value_or("")));
  const auto file = subject.setting_files.find(variable);
  if (file != subject.setting_files.end()) text += " in " + printable(file->second);
  return text;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span{names}.first(most), ", "),
                     names.size() - most);
}

}  // namespace locus::check
