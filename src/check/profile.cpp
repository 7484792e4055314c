#include "check/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "check/common.hpp"
#include "model/names.hpp"
#include "snapshot/site_names.hpp"

namespace locus::check {
namespace {

constexpr std::string_view own_subnet_prefix = "the site's own";

template <class Value>
void note_trait(Traits& traits, const char* name, const std::optional<Value>& value) {
  if (value) traits[name] = fmt::format("{}", *value);
}

std::optional<std::string> unless_none(std::size_t count) {
  return count == 0 ? std::nullopt : std::optional{std::to_string(count)};
}

Traits processor_traits(const Node& node) {
  const Topology& topology = node.topology;
  Traits traits;
  if (const std::string& model = topology.facts().cpu_model; !model.empty())
    traits[trait::cpu_model] = join(words(model), " ");
  if (!lists_all_cpus(node)) return traits;
  note_trait(traits, "number of packages", unless_none(topology.packages().size()));
  note_trait(traits, trait::cores, unless_none(topology.cores().size()));
  note_trait(traits, trait::cpus, unless_none(topology.cpus().size()));
  if (lists_numa_nodes(topology))
    note_trait(traits, trait::numa_nodes,
               unless_none(topology.numa_nodes_of(topology.cpus()).size()));
  return traits;
}

/// With each governor's CPUs, if there are several.
Traits with_governors(const Node& node, Traits settings) {
  if (!node.health || node.health->frequency_policies.empty()) return settings;
  std::map<std::string, CpuSet> governors;
  for (const auto& [policy, cpus] : node.health->frequency_policies)
    governors[printable(policy.governor)] |= cpus;
  settings["CPU frequency governor"] = join(governors, " and ", [&](const auto& entry) {
    return governors.size() == 1 ? entry.first
                                 : fmt::format("{} ({})", entry.first, label_of(entry.second));
  });
  return settings;
}

/// To the nearest thousandth or so.
std::uint64_t rounded_size(std::uint64_t bytes) {
  const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(bytes) >> 10U, 1);
  return (bytes + step / 2) / step * step;
}

/// What sysfs tells of the links and bridges between the CPU and a device.
void note_pcie_path(const Node& node, const Attachment& at, Specimen& specimen) {
  const PciHealth* own = health_at(node, at);
  if (!own) return;
  note_trait(specimen.hardware, trait::pcie_width, own->current.lanes);
  if (own->iommu_type != "") specimen.settings["IOMMU mode"] = own->iommu_type.value_or("off");
  std::optional<double> top_speed = own->most.gigatransfers;
  std::optional<bool> redirects;
  for (const std::string& address : at.pci_path) {
    const PciHealth* bridge = health_at(node, address);
    if (!bridge) continue;
    if (top_speed && bridge->most.gigatransfers)
      top_speed = std::min(*top_speed, *bridge->most.gigatransfers);
    if (bridge->acs_redirects) redirects = redirects == true || *bridge->acs_redirects;
  }
  note_trait(specimen.settings, "top PCIe speed in GT/s", top_speed);
  if (redirects) specimen.settings["ACS redirection"] = *redirects ? "on" : "off";
  const PciHealth* root = at.pci_path.size() > 2 ? health_at(node, at.pci_path[1]) : nullptr;
  if (root) note_trait(specimen.hardware, trait::uplink_width, root->current.lanes);
}

template <class Device>
Specimen specimen_of(const Node& node, const Device& device) {
  const Attachment& at = device.at;
  Specimen specimen{.name = name_of(device), .label = label_of(device)};
  if (at.address) {
    specimen.address = at.address->to_string();
    const auto settings = node.settings.of_devices.find(*at.address);
    if (settings != node.settings.of_devices.end()) specimen.settings = settings->second;
  }
  if (at.ids)
    specimen.hardware[trait::pci_id] = fmt::format("{:04x}:{:04x}", at.ids->vendor, at.ids->device);
  // locus may have numbered the nodes of a partial description itself.
  if (describes_whole_node(node.topology) && lists_numa_nodes(node.topology)) {
    const PciHealth* health = health_at(node, at);
    if (health && health->tells_numa_node) specimen.hardware[trait::numa_node] = "none";
    if (at.numa_node) specimen.hardware[trait::numa_node] = std::to_string(at.numa_node->value);
  }
  note_pcie_path(node, at, specimen);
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

/// A NIC that is down, or hidden from the job, is wired where it is all the same.
void note_wiring(const Topology& topology, const Gpu& gpu, const NicList& fabric, Traits& traits) {
  if (gpu.at.pci_path.empty() || !describes_whole_node(topology)) return;
  const auto path_to = [&](const Attachment& other) {
    return path_between(topology, gpu.at, other).kind;
  };
  traits[trait::switch_gpus] =
      std::to_string(std::ranges::count_if(gpu_cards(topology), [&](const Gpu* other) {
        return other == &gpu || path_to(other->at) <= PathKind::pcie_switches;
      }));
  if (fabric.empty()) return;
  PathKind nearest = PathKind::system;
  for (const Nic& nic : topology.nics()) {
    if (nic.kind == fabric.front()->kind && !nic.management)
      nearest = std::min(nearest, path_to(nic.at));
  }
  traits[trait::nic_path] = describe(nearest);
}

std::vector<Specimen> gpu_specimens(const Node& node) {
  constexpr std::uint16_t vga_class = 0x0300;
  const Topology& topology = node.topology;
  const NicList fabric = rdma_fabric(topology);
  std::vector<Specimen> specimens;
  for (const Gpu* gpu : gpu_cards(topology)) {
    Traits& traits = specimens.emplace_back(specimen_of(node, *gpu)).hardware;
    const auto units = std::ranges::count_if(topology.gpus(), [&](const Gpu& other) {
      return &other == gpu || (gpu->at.address && other.at.address == gpu->at.address);
    });
    const std::size_t parts = std::max<std::size_t>(units, gpu->tiles);
    if (parts > 1 || gpu->runtime_order || knows_drivers_view(node, *gpu))
      traits["number of parts"] = std::to_string(parts);
    note_trait(traits, "number of GPU links", count_gpu_links(node, *gpu));
    note_trait(traits, "number of xGMI peers", count_xgmi_peers(node, *gpu));
    note_wiring(topology, *gpu, fabric, traits);
    // An idle Radeon turns lanes off.
    if (gpu->vendor == GpuVendor::amd && gpu->at.ids && gpu->at.ids->device_class == vga_class) {
      traits.erase(trait::pcie_width);
      traits.erase(trait::uplink_width);
    }
  }
  return specimens;
}

std::optional<std::string> count_ports_up(const Nic& nic) {
  const auto known = [](const NicPort& port) { return port.up.has_value(); };
  if (nic.ports.empty() || !std::ranges::all_of(nic.ports, known)) return std::nullopt;
  return std::to_string(active_ports(nic).size());
}

/// The subnet manager sets it only on a port that is up.
void note_partition(const Node& node, const Nic& nic, Traits& settings) {
  if (!node.health) return;
  for (const NicPort& port : active_ports(nic)) {
    const auto found = node.health->ports.find({nic.rdma_device, port.number});
    if (found == node.health->ports.end()) continue;
    if (const auto key = found->second.partition)
      settings[fmt::format("partition key of port {}", port.number)] = fmt::format("{:#06x}", *key);
  }
}

/// Anonymizing keeps the default prefix, and numbers the others afresh in each snapshot.
void note_subnet(const Node& node, const Nic& nic, Traits& settings) {
  std::set<std::string> prefixes;
  for (const NicPort& port : active_ports(nic))
    prefixes.insert(printable(port_health(node, nic, port).subnet_prefix));
  prefixes.erase("");
  if (prefixes.empty()) return;
  const std::string all = join(prefixes, " and ");
  settings[trait::subnet_choice] = all == "fe80:0000:0000:0000" ? "the default" : own_subnet_prefix;
  if (node.topology.hostname() != anonymous_host) settings[trait::subnet_prefix] = all;
}

std::vector<Specimen> nic_specimens(const Node& node) {
  std::vector<Specimen> specimens;
  for (const Nic& nic : node.topology.nics()) {
    if (nic.physical_function) continue;  // these come and go with guests
    Specimen& specimen = specimens.emplace_back(specimen_of(node, nic));
    specimen.is_ethernet = nic.kind == NicKind::ethernet;
    note_partition(node, nic, specimen.settings);
    note_subnet(node, nic, specimen.settings);
    Traits& traits = specimen.hardware;
    if (!has_no_device(nic) && nic.at.ids) traits["kind"] = describe(nic.kind);
    note_trait(traits, trait::ports_up, count_ports_up(nic));
    note_trait(traits, trait::rate, rate_gbps(nic));
    if (const PciHealth* health = health_at(node, nic.at))
      note_trait(traits, trait::pcie_speed, health->current.gigatransfers);
    if (nic.at.pcie_gbps) traits[trait::pcie_bandwidth] = fmt::format("{:.0f}", *nic.at.pcie_gbps);
  }
  return specimens;
}

bool may_be_same_model(const Specimen& a, const Specimen& b) {
  const std::string_view one = value_of(a.hardware, trait::pci_id);
  const std::string_view other = value_of(b.hardware, trait::pci_id);
  return one.empty() || other.empty() || one == other;
}

}  // namespace

Profile profile_of(const Node& node) {
  const Topology& topology = node.topology;
  Profile profile{
      .hardware = processor_traits(node),
      .settings = with_governors(node, node.settings.of_node),
      .gpus = gpu_specimens(node),
      .nics = nic_specimens(node),
      .has_all_memory = node.health && lists_numa_nodes(topology),
      .has_all_devices = lists_all_devices(node),
      .has_ethernet =
          node.health || std::ranges::count(topology.nics(), NicKind::ethernet, &Nic::kind) != 0,
      .is_anonymized = topology.hostname() == anonymous_host};
  for (const NumaNode& numa : topology.numa_nodes()) {
    NumaMemory& memory = profile.memory[numa.id.value] = {.of_gpu = numa.gpu_memory};
    if (numa.memory_bytes) memory.bytes = rounded_size(*numa.memory_bytes);
  }
  return profile;
}

bool hides_subnet_prefix(const Profile& profile) {
  return profile.is_anonymized && std::ranges::any_of(profile.nics, [](const Specimen& nic) {
           return value_of(nic.settings, trait::subnet_choice) == own_subnet_prefix;
         });
}

std::string_view value_of(const Traits& traits, std::string_view name) {
  const auto found = traits.find(name);
  return found != traits.end() ? found->second : std::string_view{};
}

std::optional<std::uint64_t> memory_on(const Profile& profile, unsigned numa_id) {
  const auto found = profile.memory.find(numa_id);
  if (found != profile.memory.end()) return found->second.bytes;
  return profile.has_all_memory ? std::optional<std::uint64_t>{0} : std::nullopt;
}

bool is_like_size(std::uint64_t bytes, std::uint64_t usual) {
  // Firmware and kernels reserve different amounts. One DIMM in 24 is 4%.
  constexpr double tolerance = 0.03;
  const auto wanted = static_cast<double>(usual);
  return std::abs(static_cast<double>(bytes) - wanted) <= tolerance * wanted;
}

Traits settings_of(const Profile& profile, bool beside_anonymized) {
  Traits settings = profile.settings;
  const auto kernel = settings.find(kernel_trait);
  if (beside_anonymized && kernel != settings.end())
    kernel->second = common_release(kernel->second);
  return settings;
}

std::vector<std::optional<std::size_t>> pair_devices(const std::vector<Specimen>& ours,
                                                     const std::vector<Specimen>& theirs) {
  std::vector<std::optional<std::size_t>> twins(ours.size());
  std::vector<bool> taken(theirs.size());
  const auto pair_off = [&](auto alike) {
    for (std::size_t own = 0; own < ours.size(); ++own) {
      for (std::size_t other = 0; !twins[own] && other < theirs.size(); ++other) {
        if (taken[other] || !alike(ours[own], theirs[other])) continue;
        twins[own] = other;
        taken[other] = true;
      }
    }
  };
  const auto same_slot = [](auto& a, auto& b) {
    return !a.address.empty() && a.address == b.address;
  };
  // By ever weaker likeness.
  pair_off([&](auto& a, auto& b) { return same_slot(a, b) && may_be_same_model(a, b); });
  pair_off([](auto& a, auto& b) { return a.hardware == b.hardware; });
  pair_off([](auto& a, auto& b) {
    return may_be_same_model(a, b) &&
           value_of(a.hardware, trait::numa_node) == value_of(b.hardware, trait::numa_node);
  });
  pair_off(may_be_same_model);
  pair_off(same_slot);
  return twins;
}

}  // namespace locus::check
