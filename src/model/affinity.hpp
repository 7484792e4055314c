#pragma once

#include <map>
#include <optional>
#include <vector>

#include "locus/model/distance.hpp"
#include "locus/model/topology.hpp"
#include "model/device_reach.hpp"

// What belongs to a GPU or to a set of CPUs, before any rank competes for it.

namespace locus {

/// NICs of one Topology, in its order unless a function says otherwise.
using NicList = std::vector<const Nic*>;

NicList usable_nics(const Topology& topology);

/// Those of `nics` that form the fabric: the RDMA-capable kind with the most bandwidth, else
/// Ethernet. Of several functions that share a port, only the first counts.
NicList fabric_among(const NicList& nics);

/// The ports that carry the NIC's kind of traffic and are not down.
std::vector<NicPort> active_ports(const Nic& nic);

/// Of its active ports together.
std::optional<double> rate_gbps(const Nic& nic);

/// The nearest of `nics`, less those known to be slower than another of them.
NicList nearest_nics(const Topology& topology, const NicList& nics, const Attachment& device);
NicList nearest_nics(const Topology& topology, const NicList& nics, const CpuSet& cpus);

/// nearest_nics() for many sets of CPUs.
class NicsNearCpus {
 public:
  NicsNearCpus(const Topology& topology, const NicList& nics)
      : topology_{&topology}, nics_{&nics} {}
  NicList nearest(const CpuSet& cpus);

 private:
  const Topology* topology_;
  const NicList* nics_;
  std::map<const Nic*, DeviceReach> reaches_;
};

/// The GPU's pinned NICs that are among `usable`; failing that, the nearest of `fabric`.
NicList nics_for(const Topology& topology, const Gpu& gpu, const NicList& usable,
                 const NicList& fabric);

/// The NIC's position, by name, among the node's rails: the NICs of its kind that are nearest to a
/// GPU (all, on a node without GPUs), and those that would be but are unusable.
std::size_t rail_of(const Topology& topology, const Nic& nic);

/// The allowed nodes of `cpus`; for each that has no memory or is not allowed, the nearest that
/// can serve. Never a GPU's own node.
NumaSet memory_for(const Topology& topology, const CpuSet& cpus);

/// The GPU's pinned nodes; failing that, the memory of its NUMA node. Empty if that is unknown.
NumaSet memory_for(const Topology& topology, const Gpu& gpu);

}  // namespace locus
