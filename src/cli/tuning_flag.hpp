#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "launch/job_tuning.hpp"
#include "locus/discover/discover.hpp"

namespace locus::cli {

/// `--tuning FILE`. Without the flag it does nothing.
class TuningFlag {
 public:
  /// Adds the flag.
  explicit TuningFlag(Arguments& arguments);
  TuningFlag(const TuningFlag&) = delete;
  TuningFlag& operator=(const TuningFlag&) = delete;

  /// `--job-nodes` and `--job-size`, for what a launcher does not tell.
  void add_shape_flags(Arguments& arguments);

  Detail detail() const { return file_ ? Detail::full : Detail::placement; }

  /// See tune_job and tune_own_row.
  void apply(const Topology& topology, const Environment& environment, Plan& plan) const;
  void apply(const Situation& situation, Plan& plan) const;

 private:
  std::optional<std::string> file_;
  TeamShape given_;
};

}  // namespace locus::cli
