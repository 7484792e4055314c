#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "locus/model/plan.hpp"
#include "locus/model/topology.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// Where a rank is. It is plain data, so ranks can exchange it as bytes.
struct RankLocation {
  /// For what the source lacks, and for a rank that spans several or has none.
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  std::uint64_t host = 0;             ///< only compared
  std::uint64_t island = none;        ///< of GPUs that NVLink or xGMI connects; only compared
  std::uint64_t switch_group = none;  ///< ascending in the order of the fabric's tree
  std::uint32_t socket = none;        ///< the position among the host's packages
  std::uint32_t numa_node = none;
  std::uint32_t l3 = none;
  std::uint32_t rail = none;          ///< of its first NIC: the position among the host's, by name
  std::uint32_t nic_distance = none;  ///< to that NIC; less is nearer
  bool operator==(const RankLocation&) const = default;
};

/// From the rank's host, CPUs, GPUs and NICs. `topology` may be that of a like host; but only a
/// host's own can put it in an NVLink domain of many hosts. Throws BadInput for a CPU or GPU that
/// it lacks.
RankLocation locate(const Topology& topology, const RankPlan& rank);

/// The same for every rank of a plan, at a cost that is linear in their number.
std::vector<RankLocation> locate(
    const Plan& plan, const std::function<const Topology&(std::string_view host)>& topology_of);

}  // namespace locus
#pragma GCC visibility pop
