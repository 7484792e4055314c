#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "locus/model/topology.hpp"
#include "locus/model/visibility.hpp"

// The readers throw BadInput with the place and the remedy. The caller adds the file's name.

#pragma GCC visibility push(default)
namespace locus {

/// Reads locus JSON, RAPIDS JSON, hwloc XML or `nvidia-smi topo -m` text. The content tells which.
Topology parse_topology(std::string_view text);

/// RAPIDS' keys and more: parse_topology gives an equal Topology back.
std::string to_json(const Topology& topology);
/// The same, with each GPU's numbers under some masks. Reading ignores those.
std::string to_json(const Topology& topology, const Visibility& visibility);

/// Lays a site's corrections, a partial JSON topology, over a node.
Topology apply_override(const Topology& topology, std::string_view text);

/// The built-in models of well-known nodes.
std::vector<std::string_view> example_names();
Topology example_topology(std::string_view name);

}  // namespace locus
#pragma GCC visibility pop
