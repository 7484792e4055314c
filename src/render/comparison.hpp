// A comparison as a table, as JSON and as a plot.
#pragma once

#include <string>

#include "compare/comparison.hpp"

namespace locus {

std::string comparison_text(const Comparison& comparison, std::size_t width);
std::string comparison_json(const Comparison& comparison);
/// A row for each variant: its speedup, the interval, and each round's own ratio.
std::string comparison_svg(const Comparison& comparison);

/// What the figure is, and how to read a ratio.
std::string comparison_caption(const Comparison& comparison);
/// Both are empty if it is not known.
std::string ratio_text(const Variant& variant);
std::string interval_text(const Variant& variant);

}  // namespace locus
