// From the variants' figures to their verdicts and a winner.
#include <algorithm>
#include <array>

#include "compare/comparison.hpp"

namespace locus {
namespace {

using Positions = std::vector<std::size_t>;

std::vector<Speedup> speedups_over(const Comparison& comparison, std::size_t baseline,
                                   const Positions& others) {
  std::vector<Series> series;
  for (const std::size_t other : others) series.push_back(comparison.variants[other].figures);
  return speedups(comparison.variants[baseline].figures, series, comparison.better);
}

/// Flags are worth writing down only if they beat what the user gets anyway: where the defaults
/// are faster than the baseline, a tried variant must be faster than they are, too.
std::optional<std::size_t> find_winner(const Comparison& comparison, std::size_t baseline,
                                       const Positions& others) {
  const auto speedup_of = [&](std::size_t at) {
    return comparison.variants[at].speedup.value_or(Speedup{});
  };
  const Verdict of_defaults = speedup_of(Comparison::defaults).verdict();
  Positions tried = others;
  std::erase(tried, Comparison::defaults);
  const std::vector<Speedup> margins = speedups_over(
      comparison, of_defaults == Verdict::faster ? Comparison::defaults : baseline, tried);
  std::optional<std::size_t> best;
  for (std::size_t at = 0; at < tried.size(); ++at) {
    const Speedup own = speedup_of(tried[at]);
    if (own.verdict() == Verdict::faster && margins[at].verdict() == Verdict::faster &&
        (!best || own.ratio > speedup_of(*best).ratio))
      best = tried[at];
  }
  if (best) return best;
  if (of_defaults == Verdict::faster) return Comparison::defaults;
  if (of_defaults == Verdict::slower || comparison.variants[Comparison::defaults].failure)
    return baseline;
  return std::nullopt;
}

}  // namespace

std::string_view Variant::verdict() const {
  constexpr std::array names{"faster", "slower", "same", "unclear"};
  if (failure) return failure->has_hung ? "hung" : "failed";
  return names.at(static_cast<std::size_t>(speedup.value_or(Speedup{}).verdict()));
}

void judge(Comparison& comparison) {
  std::vector<Variant>& variants = comparison.variants;
  Positions working;
  for (std::size_t at = 0; at < variants.size(); ++at) {
    if (!variants[at].failure && !variants[at].figures.empty()) working.push_back(at);
  }
  if (working.empty()) return;
  const std::size_t baseline = working.front();
  working.erase(working.begin());
  comparison.baseline = baseline;
  variants[baseline].speedup = {1, Interval{}};
  const std::vector<Speedup> found = speedups_over(comparison, baseline, working);
  for (std::size_t at = 0; at < working.size(); ++at) variants[working[at]].speedup = found[at];
  if (!comparison.has_missed_locus && !comparison.lacks_figure_of_defaults())
    comparison.winner = find_winner(comparison, baseline, working);
}

}  // namespace locus
