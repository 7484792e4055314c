// Whether one series of figures differs from another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace locus {

enum class Better : std::uint8_t { lower, higher };
enum class Verdict : std::uint8_t { faster, slower, same, unclear };

/// Ratios closer to 1 than this are `same`,
inline constexpr double same_within = 1.02;
/// if their interval rules out this much.
inline constexpr double same_interval_within = 1.05;

/// A figure above 0 for each round.
using Series = std::vector<double>;

struct Interval {
  double low = 1;
  double high = 1;
};

/// Above 1 is better than the baseline, whichever way the figure counts.
struct Speedup {
  double ratio = 1;
  std::optional<Interval> interval;  ///< missing after a single round

  Verdict verdict() const;
};

/// The logarithm of each common round's own speedup.
Series log_speedups(const Series& baseline, const Series& other, Better better);

/// One for each of `others`, from the rounds that it has in common with the baseline, of which
/// there must be one. With a probability of 95%, all the intervals hold at once.
std::vector<Speedup> speedups(const Series& baseline, const std::vector<Series>& others,
                              Better better);

/// Which of `count` variants runs at this position of a round. Every other round goes backwards,
/// so that a steady drift favours none.
constexpr std::size_t variant_at(std::size_t round, std::size_t position, std::size_t count) {
  return round % 2 == 0 ? position : count - 1 - position;
}

/// The value that Student's |t| exceeds with this probability.
double critical_t(double probability, std::size_t degrees);

/// Of at least one.
double median_of(Series figures);

}  // namespace locus
