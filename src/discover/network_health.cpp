// Reads what a diagnosis needs of RDMA ports and network interfaces.

#include <algorithm>

#include <fmt/format.h>

#include "discover/health.hpp"
#include "discover/readers.hpp"

namespace locus {
namespace {

/// Of `fe80:0000:0000:0000:0c42:a103:0017:0001`.
constexpr std::size_t gid_prefix_length = 19;

RoceGid::Address address_in(std::string_view gid) {
  if (gid.starts_with("fe80")) return RoceGid::Address::link_local;
  return gid.starts_with("0000:0000:0000:0000") ? RoceGid::Address::ipv4 : RoceGid::Address::ipv6;
}

void read_gid_table(const FileTree& tree, const Nic& nic, const std::string& folder,
                    RdmaPortHealth& health) {
  const unsigned slots = gid_slots_worth_reading(nic);
  for (unsigned slot = 0; slot < slots; ++slot) {
    const std::string gid = read_line(tree, fmt::format("{}/gids/{}", folder, slot));
    if (gid.empty()) {
      // Earlier snapshots hold only the slots up to the first used one.
      health.lists_all_gids = !health.gids.empty() && health.gids.begin()->second.version;
      return;
    }
    health.gid_slots_read = slot + 1;
    if (is_empty_gid(gid)) continue;
    // `IB/RoCE v1` or `RoCE v2`
    const std::string type = read_line(tree, fmt::format("{}/gid_attrs/types/{}", folder, slot));
    health.gids[slot] = {address_in(gid), parse_number(split(type, 'v').back())};
  }
  health.lists_all_gids = !nic.physical_function;
}

void read_subnet(const FileTree& tree, const std::string& folder, RdmaPortHealth& health) {
  constexpr unsigned key_bits = 0x7fff;
  const std::string gid = read_line(tree, folder + "/gids/0");
  health.subnet_prefix = gid.substr(0, gid_prefix_length);
  const auto lid = parse_hex(read_line(tree, folder + "/sm_lid"));
  if (lid > 0U) health.manager_lid = lid;
  const unsigned key = parse_hex(read_line(tree, folder + "/pkeys/0")).value_or(0) & key_bits;
  if (key != 0) health.partition = key;
}

/// Whether it has a device of its own, or lies on top of an interface that has.
bool rests_on_hardware(const FileTree& tree, const std::string& name) {
  constexpr std::string_view prefix = "lower_";
  std::vector<std::string> stack{name};
  for (std::size_t next = 0; next < stack.size(); ++next) {
    const std::string folder = "sys/class/net/" + stack[next];
    if (tree.read_link(folder).find("/virtual/") == std::string::npos) return true;
    for (const std::string& entry : tree.list(folder)) {
      if (entry.starts_with(prefix) && std::ranges::count(stack, entry.substr(prefix.size())) == 0)
        stack.push_back(entry.substr(prefix.size()));
    }
  }
  return false;
}

}  // namespace

RdmaPortHealth read_port_health(const FileTree& tree, const Nic& nic, const NicPort& port) {
  const auto folder = fmt::format("sys/class/infiniband/{}/ports/{}", nic.rdma_device, port.number);
  RdmaPortHealth health{
      .trained = read_line(tree, folder + "/phys_state").starts_with("5:"),  // LinkUp
      .rate = read_line(tree, folder + "/rate")};
  if (!port.up.value_or(false) || !nic.unusable.empty()) return health;
  if (port.ethernet && nic.kind == NicKind::roce) read_gid_table(tree, nic, folder, health);
  if (port.ethernet || nic.kind == NicKind::efa) return health;
  read_subnet(tree, folder, health);
  for (const auto& [name, threshold] : port_error_thresholds) {
    const auto count =
        read_number<std::uint64_t>(tree, fmt::format("{}/counters/{}", folder, name));
    if (count) health.errors[name] = *count;
  }
  return health;
}

std::set<std::string> read_virtual_interfaces(const FileTree& tree) {
  std::set<std::string> names;
  for (const std::string& name : tree.list("sys/class/net")) {
    if (rests_on_hardware(tree, name)) continue;
    // A container's veth or macvlan leads on, to an interface of another namespace.
    const auto read = [&](std::string_view file) {
      return read_number(tree, fmt::format("sys/class/net/{}/{}", name, file));
    };
    const auto peer = read("iflink");
    if (peer.value_or(0) == 0 || peer == read("ifindex")) names.insert(printable(name));
  }
  return names;
}

}  // namespace locus
