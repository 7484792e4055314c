#pragma once

#include <cstddef>
#include <vector>

#include "locus/model/topology.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// Rings through the ranks of one node, as positions in `gpu_of_rank`. Each starts at 0 and has
/// every position once; ranks that share a GPU or a PCI function are neighbours.
///
/// The rings run over NVLink or xGMI, and together use each direction of a link at most once. They
/// are as many as a bounded search finds, and the same for the same input. If the links allow none,
/// there is one ring that keeps linked and PCIe-near GPUs together. Throws BadInput for a GPU that
/// the node lacks.
std::vector<std::vector<std::size_t>> gpu_rings(const Topology& topology,
                                                const std::vector<GpuId>& gpu_of_rank);

}  // namespace locus
#pragma GCC visibility pop
