#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "locus/model/topology.hpp"
#include "locus/place/request.hpp"

// For a process that has no plan. One that has a plan finds any rank's NICs in its RankPlan, and
// that rank's distances by passing its `cpus` here.

#pragma GCC visibility push(default)
namespace locus {

struct NicQuery {
  /// The NIC is chosen for this GPU if there is one, else for `cpus`.
  std::optional<GpuId> gpu;
  std::optional<CpuSet> cpus;  ///< by default, the topology's allowed ones
  /// Spreads a node's processes over equally near NICs.
  std::optional<unsigned> local_rank;
  /// What the caller can use, by name, interface, PCI address or PMIx uuid; empty for any. Those
  /// that are no NIC of this node, such as `lo`, are passed over.
  std::vector<std::string> candidates;
  NicFilter filter;
};

struct ChosenNic {
  std::string name;
  std::optional<PciAddress> address;
  std::optional<std::size_t> candidate;  ///< its position in NicQuery::candidates
  bool operator==(const ChosenNic&) const = default;
};

/// The nearest usable fabric NICs, the one to use first; never none. Throws BadInput for a GPU, CPU
/// or filter entry that the node lacks, and Unsatisfiable if no NIC is usable.
std::vector<ChosenNic> choose_nics(const Topology& topology, const NicQuery& query = {});

/// After PMIx's pmix_device_distance_t. Distances rank devices and are not times: 1 is the same L3,
/// 2 the same NUMA node, 3 the same package, and 4 and more other packages.
struct DeviceDistance {
  static constexpr std::uint16_t unknown = 65'535;

  std::string name;  ///< a NIC's, or `gpu3`
  std::string uuid;  ///< in PMIx's form; empty if the source lacks what that needs
  std::optional<PciAddress> address;
  std::optional<NicKind> nic_kind;  ///< missing for a GPU
  std::optional<GpuId> gpu;
  std::uint16_t least = unknown;
  std::uint16_t greatest = unknown;
  std::string unusable;
};

/// From the nearest and the farthest of `cpus` to every NIC and GPU, nearest first. Throws BadInput
/// for a CPU that the node lacks.
std::vector<DeviceDistance> device_distances(const Topology& topology, const CpuSet& cpus);

}  // namespace locus
#pragma GCC visibility pop
