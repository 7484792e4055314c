// What healthy twins have in common: all that is kept of a node to compare it with others. Names,
// UUIDs and masks differ between twins, and so can PCI addresses.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/check.hpp"

namespace locus::check {

/// The traits that code looks up by name.
namespace trait {
inline constexpr const char* cpu_model = "CPU model";
inline constexpr const char* cores = "number of cores";
inline constexpr const char* cpus = "number of CPUs";
inline constexpr const char* numa_nodes = "number of NUMA nodes with CPUs";
inline constexpr const char* pci_id = "PCI id";
inline constexpr const char* numa_node = "NUMA node";
inline constexpr const char* pcie_width = "PCIe width";
inline constexpr const char* uplink_width = "PCIe width above its switch";
inline constexpr const char* pcie_speed = "PCIe speed in GT/s";
inline constexpr const char* pcie_bandwidth = "PCIe bandwidth in Gb/s";
inline constexpr const char* nic_path = "path to the nearest NIC";
inline constexpr const char* switch_gpus = "number of GPUs on its PCIe switch";
inline constexpr const char* ports_up = "number of ports up";
inline constexpr const char* rate = "rate in Gb/s";
inline constexpr const char* subnet_prefix = "subnet prefix";
inline constexpr const char* subnet_choice = "choice of subnet prefix";
}  // namespace trait

/// A GPU's or NIC's PCI function.
struct Specimen {
  std::string name;  ///< as in a finding's devices
  std::string label;
  std::string address;
  bool is_ethernet = false;
  Traits hardware;
  Traits settings;
  auto operator<=>(const Specimen&) const = default;
};

struct NumaMemory {
  std::optional<std::uint64_t> bytes;  ///< rounded, so that twins mostly have equal profiles
  bool of_gpu = false;
  auto operator<=>(const NumaMemory&) const = default;
};

struct Profile {
  Traits hardware;
  Traits settings;
  std::map<unsigned, NumaMemory> memory;  ///< by NUMA id
  std::vector<Specimen> gpus;
  std::vector<Specimen> nics;
  bool has_all_memory = false;  ///< a description file can leave out nodes that its writer lacked
  bool has_all_devices = false;
  bool has_ethernet = false;  ///< NCCL's files and nvidia-smi's matrix list only RDMA adapters
  bool is_anonymized = false;
  auto operator<=>(const Profile&) const = default;
};

Profile profile_of(const Node& node);

/// Whether anonymizing has replaced a prefix, so that it tells nothing beside another node's.
bool hides_subnet_prefix(const Profile& profile);

/// Empty if it is unknown.
std::string_view value_of(const Traits& traits, std::string_view name);

/// 0 for a node that the machine lacks, and nothing if the source does not tell.
std::optional<std::uint64_t> memory_on(const Profile& profile, unsigned numa_id);

bool is_like_size(std::uint64_t bytes, std::uint64_t usual);

/// The node's settings. If `beside_anonymized`, with no more than an anonymized snapshot tells.
Traits settings_of(const Profile& profile, bool beside_anonymized);

/// For each of `ours`, the position of its counterpart among `theirs`. Those without one are extra.
std::vector<std::optional<std::size_t>> pair_devices(const std::vector<Specimen>& ours,
                                                     const std::vector<Specimen>& theirs);

}  // namespace locus::check
