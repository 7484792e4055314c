#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace locus {

/// The same for every rank of a job.
struct TeamShape {
  std::optional<unsigned> nodes;
  std::optional<unsigned> size;
};

using TuningVariables = std::map<std::string, std::string>;

/// The variables of all entries of a tuning table (JSON, see docs/reference/tuning.md) that match;
/// where they differ, the later entry wins. Nothing if no entry matches.
///
/// Throws BadInput with the place for a fault in any entry, and Unsatisfiable if an entry's match
/// depends on a number that `shape` lacks.
std::optional<TuningVariables> look_up_tuning(std::string_view table, std::string_view signature,
                                              const TeamShape& shape);

}  // namespace locus
#pragma GCC visibility pop
