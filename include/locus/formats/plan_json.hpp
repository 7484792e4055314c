#pragma once

#include <string>
#include <string_view>

#include "locus/model/plan.hpp"

#pragma GCC visibility push(default)
namespace locus {

std::string to_json(const Plan& plan);

/// A rank needs only `rank`, `host` and `cpulist`. The result is in the order of the ranks. Throws
/// BadInput with the place and the remedy, also for a rank that is missing or listed twice.
Plan parse_plan(std::string_view text);

}  // namespace locus
#pragma GCC visibility pop
