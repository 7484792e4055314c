#pragma once

#include "locus/model/device.hpp"

namespace locus {

/// Whether UnlistedGpu::judge has found no driver at all.
bool has_no_driver(const Gpu& gpu);

/// Whether it has found one that is neither the runtime's nor for a virtual machine.
bool has_foreign_driver(const Gpu& gpu);

}  // namespace locus
