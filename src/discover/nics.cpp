// Reads NICs, their ports and their RDMA devices from sysfs.
#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "discover/ip_interfaces.hpp"
#include "discover/readers.hpp"
#include "model/affinity.hpp"
#include "model/device_kinds.hpp"

namespace locus {
namespace {

/// The devices of one class that hang on one PCI function.
struct Children {
  std::vector<std::string> names;  ///< in natural order
  std::size_t depth = 0;
  std::string link;
};

using ChildrenByFunction = std::map<PciAddress, Children>;

/// A function's own devices hide those of its subfunctions.
ChildrenByFunction list_class(const FileTree& tree, const std::string& folder) {
  ChildrenByFunction found;
  std::vector<std::string> names = tree.list(folder);
  std::ranges::sort(names, natural_less);
  for (std::string& name : names) {
    const std::string entry = fmt::format("{}/{}", folder, name);
    std::string link = tree.read_link(entry);
    // Old kernels have folders here, not links.
    if (link.empty()) link = tree.read_link(entry + "/device");
    const auto parent = pci_parent_of(link);
    if (!parent) continue;
    Children& children = found[parent->address];
    if (children.names.empty() || parent->depth < children.depth) {
      children = {.depth = parent->depth, .link = std::move(link)};
    }
    if (parent->depth == children.depth) children.names.push_back(std::move(name));
  }
  return found;
}

const char* const verbs_folder = "sys/class/infiniband_verbs";

/// The device node of each RDMA device.
std::map<std::string, std::string> list_verbs_nodes(const FileTree& tree) {
  std::map<std::string, std::string> nodes;
  for (const unsigned number : list_numbered(tree, verbs_folder, "uverbs")) {
    nodes.emplace(read_line(tree, fmt::format("{}/uverbs{}/ibdev", verbs_folder, number)),
                  fmt::format("dev/infiniband/uverbs{}", number));
  }
  return nodes;
}

std::string rdma_path(std::string_view name, std::string_view file) {
  return fmt::format("sys/class/infiniband/{}/{}", name, file);
}

std::vector<NicPort> read_rdma_ports(const FileTree& tree, const std::string& device) {
  constexpr unsigned active = 4;  // and 5, which rides out a short fault
  std::vector<NicPort> ports;
  for (const unsigned number : list_numbered(tree, rdma_path(device, "ports"), "")) {
    const auto read = [&](std::string_view file) {
      return read_line(tree, rdma_path(device, fmt::format("ports/{}/{}", number, file)));
    };
    NicPort& port = ports.emplace_back(NicPort{.number = number});
    const std::string state = read("state");  // `4: ACTIVE`
    if (const auto code = parse_number(split(state, ':').front())) port.up = *code >= active;
    const std::string rate = read("rate");  // `2.5 Gb/sec (1X SDR)`
    const auto gbps = parse_number<double>(split(rate, ' ').front());
    if (gbps > 0 && std::isfinite(*gbps)) port.gbps = gbps;
    port.ethernet = read("link_layer") == "Ethernet";
  }
  return ports;
}

/// Soft-RoCE and SoftiWARP, which some kernels hang on the card whose interface they use.
bool is_software_rdma(const FileTree& tree, const std::string& device) {
  const std::string description = read_line(tree, rdma_path(device, "node_desc"));
  return description == "rxe" || description.starts_with("Software iWARP");
}

/// `4: RNIC`. The numbers are the kernel's enum rdma_node_type. InfiniBand ports need no asking.
std::optional<RdmaProtocol> read_rdma_protocol(const FileTree& tree, const Nic& nic) {
  if (nic.rdma_device.empty()) return std::nullopt;
  if (nic.kind == NicKind::infiniband) return RdmaProtocol::ib;
  if (nic.kind != NicKind::roce) return std::nullopt;
  const std::string type = read_line(tree, rdma_path(nic.rdma_device, "node_type"));
  if (type.starts_with("1:")) return RdmaProtocol::ib;
  if (type.starts_with("4:")) return RdmaProtocol::iwarp;
  if (type.starts_with("5:") || type.starts_with("6:")) return RdmaProtocol::usnic;
  return rdma_protocol_of(nic.at.ids.value_or(PciIds{}));
}

/// A RoCE port has GIDs only for the interfaces of the reader's network namespace, and the other
/// slots read as zeros (NVIDIA/nccl 925). Those of a macvlan can lie anywhere in the table.
bool lacks_gids(const FileTree& tree, const Nic& nic, const NicPort& port) {
  const unsigned slots = gid_slots_worth_reading(nic);
  const std::string folder = rdma_path(nic.rdma_device, fmt::format("ports/{}/gids", port.number));
  for (unsigned slot = 0; slot < slots; ++slot) {
    const std::string gid = read_line(tree, fmt::format("{}/{}", folder, slot));
    if (gid.empty()) return slot > 0;
    if (!is_empty_gid(gid)) return false;
  }
  return true;
}

void require_gids(const FileTree& tree, Nic& nic) {
  if (nic.kind != NicKind::roce || !may_speak_ib(nic) || !nic.unusable.empty()) return;
  const std::vector<NicPort> ports = active_ports(nic);
  const auto lacks = [&](const NicPort& port) { return lacks_gids(tree, nic, port); };
  if (!ports.empty() && std::ranges::all_of(ports, lacks)) {
    nic.unusable = "no GID in this network namespace";
  }
}

/// A link can change the choice only among NICs that may form the fabric. A virtual function has
/// none of its own.
void read_pcie_links(const FileTree& tree, std::vector<Nic>& nics) {
  const auto is_rdma = [](const Nic& nic) { return nic.kind != NicKind::ethernet; };
  const bool any_rdma = std::ranges::any_of(nics, is_rdma);
  if (!any_rdma && nics.size() < 2) return;
  for (Nic& nic : nics) {
    if (is_rdma(nic) != any_rdma || nic.physical_function) continue;
    const auto read = [&](std::string_view end) {
      const std::string stem = pci_file(*nic.at.address, end);
      return link_gbps(read_line(tree, stem + "_link_speed"),
                       read_number(tree, stem + "_link_width"));
    };
    nic.at.pcie_gbps = read("current");
    // No such NIC is built for the least of links, so a hypervisor has made that up.
    const double least = link_gbps(2.5, 1);
    if (any_rdma && nic.at.pcie_gbps == least && read("max") == least) nic.at.pcie_gbps.reset();
  }
}

class NicReader {
 public:
  NicReader(const FileTree& tree, bool this_machine)
      : tree_{tree},
        interfaces_{list_class(tree, "sys/class/net")},
        rdma_devices_{list_class(tree, "sys/class/infiniband")},
        cxi_devices_{list_class(tree, "sys/class/cxi")} {
    if (!rdma_devices_.empty()) verbs_nodes_ = list_verbs_nodes(tree);
    if (interfaces_.empty()) return;
    with_ip_ = this_machine ? live_ip_interfaces() : captured_ip_interfaces(tree);
  }

  /// Adds the functions that have a network device but another class, or no entry on the bus.
  void add_missing(std::vector<PciFunction>& functions, const NodeFacts& facts) const {
    for (const ChildrenByFunction* devices : {&interfaces_, &rdma_devices_, &cxi_devices_}) {
      for (const auto& [address, children] : *devices) {
        const auto at = std::ranges::lower_bound(functions, address, {}, &PciFunction::address);
        if (at != functions.end() && at->address() == address) continue;
        functions.insert(at, read_pci_function(tree_, facts, address, children.link));
      }
    }
  }

  Nic read(const PciFunction& function) const {
    Nic nic{.at = function.at};
    nic.physical_function = PciAddress::parse(link_name(tree_, function.path("physfn")));
    nic.interfaces = read_interfaces(tree_, names_on(interfaces_, function), with_ip_);
    add_rdma_device(names_on(rdma_devices_, function), nic);
    if (const auto cxi = names_on(cxi_devices_, function); !cxi.empty()) {
      nic.cxi_device = cxi.front();
      nic.unusable = obstacle_at(tree_, "dev/" + nic.cxi_device);
    }
    if (nic.rdma_device.empty()) {
      unsigned number = 0;
      for (const NetInterface& interface : nic.interfaces) {
        nic.ports.push_back(read_interface_port(tree_, interface, ++number));
      }
    }
    nic.kind = nic_kind_of(nic);
    nic.rdma_protocol = read_rdma_protocol(tree_, nic);
    require_gids(tree_, nic);
    return nic;
  }

 private:
  static std::vector<std::string> names_on(const ChildrenByFunction& devices,
                                           const PciFunction& function) {
    const auto found = devices.find(function.address());
    return found != devices.end() ? found->second.names : std::vector<std::string>{};
  }

  std::string verbs_obstacle(const std::string& device) const {
    const auto node = verbs_nodes_.find(device);
    if (node != verbs_nodes_.end()) return obstacle_at(tree_, node->second);
    const bool can_tell = tree_.has_device_nodes() && !tree_.is_unreadable_folder(verbs_folder);
    return can_tell ? "no uverbs device; is the ib_uverbs module loaded?" : "";
  }

  /// Of several, the first that the process can open.
  void add_rdma_device(const std::vector<std::string>& devices, Nic& nic) const {
    for (const std::string& device : devices) {
      std::string obstacle = verbs_obstacle(device);
      if (!nic.rdma_device.empty() && (nic.unusable.empty() || !obstacle.empty())) continue;
      std::vector<NicPort> ports = read_rdma_ports(tree_, device);
      if (std::ranges::all_of(ports, &NicPort::ethernet) && is_software_rdma(tree_, device)) {
        continue;
      }
      nic.rdma_device = device;
      nic.ports = std::move(ports);
      nic.unusable = std::move(obstacle);
      nic.node_guid = read_line(tree_, rdma_path(device, "node_guid"));
      nic.sys_image_guid = read_line(tree_, rdma_path(device, "sys_image_guid"));
    }
  }

  const FileTree& tree_;
  ChildrenByFunction interfaces_;
  ChildrenByFunction rdma_devices_;
  ChildrenByFunction cxi_devices_;
  std::map<std::string, std::string> verbs_nodes_;
  IpInterfaces with_ip_;
};

}  // namespace

bool is_empty_gid(std::string_view gid) {
  // NCCL takes the link-local prefix alone for an empty slot too (configuredGid).
  return gid.find_first_not_of("0:", gid.starts_with("fe80") ? 4 : 0) == std::string_view::npos;
}

unsigned gid_slots_worth_reading(const Nic& nic) {
  // A host can have hundreds of virtual functions, each given whole to one pod.
  return nic.physical_function ? 16 : 256;
}

void read_nics(const FileTree& tree, std::vector<PciFunction> functions, bool this_machine,
               NodeFacts& facts) {
  const NicReader reader{tree, this_machine};
  reader.add_missing(functions, facts);
  for (const PciFunction& function : functions) facts.nics.push_back(reader.read(function));
  read_pcie_links(tree, facts.nics);
}

}  // namespace locus
