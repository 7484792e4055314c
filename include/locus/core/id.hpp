#pragma once

#include <compare>

#pragma GCC visibility push(default)
namespace locus {

/// A number that cannot be mistaken for one of another kind.
template <class Tag>
struct Id {
  constexpr Id() = default;
  explicit constexpr Id(unsigned number) : value{number} {}
  auto operator<=>(const Id&) const = default;
  unsigned value = 0;
};

using CpuId = Id<struct CpuTag>;             ///< a hardware thread, as the kernel numbers it
using CoreId = Id<struct CoreTag>;           ///< a core, in hwloc's logical order
using NumaId = Id<struct NumaTag>;           ///< as the kernel numbers it; may have gaps
using GpuId = Id<struct GpuTag>;             ///< among all GPUs, by PCI address, then partition
using RuntimeIndex = Id<struct RuntimeTag>;  ///< among the GPUs that the vendor's runtime can open
using VisibleIndex = Id<struct VisibleTag>;  ///< position in this process's mask

}  // namespace locus
#pragma GCC visibility pop
