// What a diagnosis needs of a node and placement does not.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "locus/model/topology.hpp"
#include "os/file_tree.hpp"

namespace locus {

struct PcieRate {
  std::optional<double> gigatransfers;  ///< a second, on each lane
  std::optional<unsigned> lanes;
  bool operator==(const PcieRate&) const = default;
};

/// What Advanced Error Reporting has counted since boot, less what probing a device causes.
struct PcieErrors {
  std::uint64_t corrected = 0;
  std::uint64_t uncorrected = 0;
};

/// A GPU, a NIC or a bridge above one.
struct PciHealth {
  std::optional<std::uint16_t> vendor;
  PcieRate current;
  PcieRate most;
  bool tells_numa_node = false;  ///< of a device: sysfs names one, or says that there is none
  /// Of a port inside a switch. Only root can read it.
  std::optional<bool> acs_redirects;
  /// The type of a device's IOMMU group, such as `identity` or `DMA-FQ`; empty if that is
  /// unreadable. Missing if it is in no group.
  std::optional<std::string> iommu_type;
  std::optional<unsigned> busy_percent;  ///< of an AMD GPU
  PcieErrors errors;
  bool is_virtual_function = false;
};

/// A used slot of a RoCE port's GID table.
struct RoceGid {
  enum class Address : std::uint8_t { link_local, ipv4, ipv6 };
  Address address = Address::link_local;
  std::optional<unsigned> version;  ///< of RoCE: 1 or 2
  bool operator==(const RoceGid&) const = default;
};

struct RdmaPortHealth {
  bool trained = false;  ///< the cable carries a link, whether or not the port is active
  std::string rate;      ///< `200 Gb/sec (4X HDR)`
  std::map<std::string, std::uint64_t> errors;  ///< an InfiniBand port's counters, by file name
  std::string subnet_prefix;                    ///< `fe80:0000:0000:0000`
  std::optional<unsigned> manager_lid;
  std::optional<unsigned> partition;  ///< the first P_Key, without its membership bit
  std::map<unsigned, RoceGid> gids;   ///< by index
  unsigned gid_slots_read = 0;
  bool lists_all_gids = false;
};

/// The counters that tell of a bad cable or port, and not of congestion, with the count from
/// which infiniband-diags reports each (its etc/error_thresholds).
inline constexpr std::array<std::pair<const char*, std::uint64_t>, 7> port_error_thresholds{
    {{"symbol_error", 10},
     {"link_error_recovery", 10},
     {"link_downed", 10},
     {"port_rcv_errors", 10},
     {"port_rcv_remote_physical_errors", 100},
     {"local_link_integrity_errors", 10},
     {"excessive_buffer_overrun_errors", 10}}};

/// How some CPUs choose their clock rate.
struct FrequencyPolicy {
  std::string driver;
  std::string governor;
  std::string preference;  ///< between energy and performance; read only under `powersave`
  auto operator<=>(const FrequencyPolicy&) const = default;
};

struct NodeHealth {
  bool virtual_machine = false;
  std::string kernel_release;
  /// The loaded ones. A live kernel always has some, so none means a capture without its settings.
  std::set<std::string> modules;
  std::set<std::string> memory_peers;  ///< the drivers that offer GPU memory to RDMA devices
  std::string nvidia_driver;           ///< its version line
  bool lists_pci = false;              ///< the list of PCI functions could be read
  /// Of all interfaces and RDMA devices, virtual ones included. Empty if either cannot be listed.
  std::set<std::string> network_names;
  /// Those that end inside this host: the loopback, and bridges and tunnels without a NIC beneath.
  std::set<std::string> virtual_interfaces;
  std::optional<unsigned> chassis_type;  ///< as SMBIOS numbers them
  std::map<FrequencyPolicy, CpuSet> frequency_policies;
  std::map<std::string, PciHealth> functions;  ///< by address, as Attachment::pci_path spells it
  std::map<std::pair<std::string, unsigned>, RdmaPortHealth> ports;  ///< by device and number
};

/// Reads only through the tree. Reading a link's state can wake a sleeping device.
NodeHealth read_health(const FileTree& tree, const Topology& topology);

RdmaPortHealth read_port_health(const FileTree& tree, const Nic& nic, const NicPort& port);
std::set<std::string> read_virtual_interfaces(const FileTree& tree);

}  // namespace locus
