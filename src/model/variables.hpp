#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "locus/core/environment.hpp"

namespace locus {

/// The masks that locus applies.
inline constexpr std::array gpu_mask_variables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                               "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

/// These tell what the numbers in a mask count.
inline constexpr std::array gpu_numbering_variables{"CUDA_DEVICE_ORDER",
                                                    "ZE_FLAT_DEVICE_HIERARCHY"};

template <class Names>
bool agree_on(const Names& names, const Environment& a, const Environment& b) {
  return std::ranges::all_of(names, [&](const char* name) { return a.get(name) == b.get(name); });
}

/// Whether a value that the user has given this variable wins: all but the masks and locus's own.
inline bool is_users_to_choose(std::string_view variable) {
  return !variable.ends_with("_VISIBLE_DEVICES") && !variable.starts_with("LOCUS_") &&
         !variable.starts_with("ZE_") && variable != "CUDA_DEVICE_ORDER" &&
         variable != "GPU_DEVICE_ORDINAL";
}

}  // namespace locus
