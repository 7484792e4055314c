#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "locus/cluster/team.hpp"

// Rings and trees that cross each switch, host, socket and NUMA border as seldom as can be.

#pragma GCC visibility push(default)
namespace locus {

enum class Arrangement : std::uint8_t {
  by_place,
  by_rank,  ///< as a library that knows no topology would, for comparison
};

/// All members, from rank 0 on.
std::vector<TeamRank> ring_of(const Team& team, Arrangement arrangement = Arrangement::by_place);

/// Each rank's parent; the root is its own.
using Tree = std::vector<TeamRank>;

/// Rooted at rank 0. The leaders of each level form a k-nomial tree. Throws BadInput for a radix
/// below 2.
Tree knomial_tree_of(const Team& team, unsigned radix = 2,
                     Arrangement arrangement = Arrangement::by_place);

/// No rank has more than two children in either. Among an even number of hosts under one switch,
/// each has other hosts below it in only one of the two; and likewise at every other level.
std::array<Tree, 2> double_binary_tree_of(const Team& team,
                                          Arrangement arrangement = Arrangement::by_place);

/// The edges whose ends are apart. One that leaves its host also leaves its socket and NUMA node.
struct Crossings {
  std::size_t switches = 0;
  std::size_t hosts = 0;
  std::size_t sockets = 0;
  std::size_t numa_nodes = 0;
  bool operator==(const Crossings&) const = default;
};

Crossings crossings_of_ring(const Team& team, const std::vector<TeamRank>& ring);
Crossings crossings_of_tree(const Team& team, const Tree& tree);

}  // namespace locus
#pragma GCC visibility pop
