#pragma once

#include <string>

#include "locus/model/topology.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// One line that is equal for nodes with like hardware, whatever a process may use of it:
/// `cpu=AMD_EPYC_7402 packages=2 numa=2 cores=48 threads=96 gpus=4xA100-SXM4-40GB links=12xnvlink
/// nics=4xinfiniband@200`. The topology must have been discovered with Detail::full.
/// docs/reference/tuning.md defines the fields, which do not change between versions.
std::string signature_of(const Topology& topology);

}  // namespace locus
#pragma GCC visibility pop
