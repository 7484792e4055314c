#pragma once

#include <vector>

#include "locus/place/nic_choice.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// The one call for a communication library's start-up: discovers this node and chooses for the
/// calling thread's binding, which other threads do not widen. A process that is unbound and has no
/// local rank takes its turn by its process id.
std::vector<ChosenNic> choose_nics_here(NicQuery query = {});

/// The same, on a topology that the caller has discovered or corrected.
std::vector<ChosenNic> choose_nics_here(const Topology& topology, NicQuery query);

}  // namespace locus
#pragma GCC visibility pop
