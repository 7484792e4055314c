// The variants of a comparison, and what their runs have shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/statistics.hpp"
#include "options/request_options.hpp"

namespace locus {

struct VariantFailure {
  bool has_hung = false;
  bool lacks_only_figure = false;   ///< the job has worked, but its metric could not be read
  std::string cause;                ///< "exited with status 3"
  std::vector<std::string> output;  ///< its last lines
};

struct Variant {
  std::string name;
  std::string flags;    ///< for LOCUS_OPTIONS
  OptionTexts options;  ///< what a configuration file needs to have the same effect
  Series figures;
  std::optional<VariantFailure> failure;
  std::optional<Speedup> speedup;  ///< over the baseline

  /// A word for a Verdict, or `failed` or `hung`.
  std::string_view verdict() const;
};

struct Comparison {
  static constexpr std::size_t unbound = 0;
  static constexpr std::size_t defaults = 1;

  std::vector<std::string> command;
  std::optional<std::string> metric;  ///< without one, the figure is wall time in seconds
  Better better = Better::lower;
  unsigned runs = 0;              ///< that each variant was to have
  std::vector<Variant> variants;  ///< those two, then the tried ones
  bool is_complete = true;
  bool has_missed_locus = false;  ///< for certain, so that the variants were all alike
  Warnings warnings;

  std::optional<std::size_t> baseline;  ///< the first variant that works
  std::optional<std::size_t> winner;

  /// Then nothing shows that the defaults are bad, or that another variant beats them.
  bool lacks_figure_of_defaults() const {
    const std::optional<VariantFailure>& failure = variants.at(defaults).failure;
    return failure && failure->lacks_only_figure;
  }
};

/// `tried` holds flags. Throws BadInput for a faulty one, or a faulty configuration.
std::vector<Variant> variants_for(const std::vector<std::string>& tried,
                                  const Environment& environment);

/// Sets the baseline, each variant's speedup and the winner.
void judge(Comparison& comparison);

/// The variant's options as lines of config.toml.
std::string config_lines(const Variant& variant);

}  // namespace locus
