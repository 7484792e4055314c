#pragma once

// Optional: a Topology from the hwloc_topology_t that the caller has loaded. It is all inline, and
// needs the caller's hwloc and the C++ library, not the C one.

#include <memory>

#include "locus/core/error.hpp"
#include "locus/formats/topology_formats.hpp"
#include "locus/hwloc.h"

namespace locus {

/// See locus_from_hwloc. Throws BadInput with the remedy. It is static so that two libraries of one
/// process may each have their own hwloc.
static inline Topology from_hwloc(hwloc_topology_t hwloc) {
  if (const char* fault = locus_hwloc_fault(hwloc)) throw BadInput{fault};
  char* xml = nullptr;
  int size = 0;
  if (hwloc_topology_export_xmlbuffer(hwloc, &xml, &size, 0) != 0)
    throw SystemError{"hwloc cannot export its topology as XML"};
  const auto release = [hwloc](char* buffer) { hwloc_free_xmlbuffer(hwloc, buffer); };
  const std::unique_ptr<char, decltype(release)> owner{xml, release};
  return parse_topology(xml);
}

}  // namespace locus
