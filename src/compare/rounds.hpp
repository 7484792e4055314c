// Runs a comparison's variants in turn.
#pragma once

#include "compare/comparison.hpp"
#include "compare/metric.hpp"
#include "supervise/supervisor.hpp"

namespace locus {

struct RoundSettings {
  Environment environment;
  const Metric* metric = nullptr;
  std::optional<double> timeout;  ///< in seconds, 0 for none; by default it follows the other runs
  WarningFilter warnings;
};

/// Fills in the figures, failures and warnings, and tells of its progress on stderr. Returns the
/// signal that has cut it short, or 0. Throws as spawn does.
int run_rounds(Supervisor& supervisor, const RoundSettings& settings, Comparison& comparison);

}  // namespace locus
