#include "compare/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace locus {
namespace {

/// Below 5%, since timings are not normal: tests/compare/statistics_test.cpp holds it to that.
constexpr double error_rate = 0.03;

/// P(|t| < sqrt(degrees) * tan(angle)), by Abramowitz and Stegun, 26.7.3 and 26.7.4.
double student_within(double angle, std::size_t degrees) {
  const bool is_odd = degrees % 2 != 0;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (std::size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  sum *= std::sin(angle);
  return is_odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

double mean_of(Series::const_iterator first, Series::const_iterator end) {
  return std::accumulate(first, end, 0.0) / static_cast<double>(end - first);
}

struct TrimmedMean {
  double value;
  double error;
  std::size_t degrees;
};

/// With Yuen's standard error. It leaves out a fifth at each end, if at least four values remain.
TrimmedMean trimmed_mean(Series values) {
  std::ranges::sort(values);
  const std::size_t cut = values.size() < 6 ? 0 : values.size() / 5;
  const std::size_t kept = values.size() - 2 * cut;
  const auto first = values.cbegin() + static_cast<std::ptrdiff_t>(cut);
  const auto end = first + static_cast<std::ptrdiff_t>(kept);
  const double value = mean_of(first, end);
  if (kept < 2) return {value, 0, 0};
  const double least = *first;
  const double most = *(end - 1);
  for (double& each : values) each = std::clamp(each, least, most);
  const double centre = mean_of(values.cbegin(), values.cend());
  double squares = 0;
  for (const double each : values) squares += (each - centre) * (each - centre);
  return {value, std::sqrt(squares / static_cast<double>(kept * (kept - 1))), kept - 1};
}

}  // namespace

double critical_t(double probability, std::size_t degrees) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 48; ++step) {
    const double angle = std::midpoint(low, high);
    (student_within(angle, degrees) < 1 - probability ? low : high) = angle;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(high);
}

double median_of(Series figures) {
  std::ranges::sort(figures);
  return std::midpoint(figures[(figures.size() - 1) / 2], figures[figures.size() / 2]);
}

Verdict Speedup::verdict() const {
  if (!interval) return Verdict::unclear;
  if (ratio > same_within) return interval->low > 1 ? Verdict::faster : Verdict::unclear;
  if (ratio < 1 / same_within) return interval->high < 1 ? Verdict::slower : Verdict::unclear;
  const bool is_narrow =
      interval->low >= 1 / same_interval_within && interval->high <= same_interval_within;
  return is_narrow ? Verdict::same : Verdict::unclear;
}

Series log_speedups(const Series& baseline, const Series& other, Better better) {
  Series logs;
  for (std::size_t round = 0; round < std::min(baseline.size(), other.size()); ++round) {
    const double rise = std::log(other[round]) - std::log(baseline[round]);
    logs.push_back(better == Better::higher ? rise : -rise);
  }
  return logs;
}

std::vector<Speedup> speedups(const Series& baseline, const std::vector<Series>& others,
                              Better better) {
  if (others.empty()) return {};
  std::vector<TrimmedMean> means;
  Series errors;
  for (const Series& other : others) {
    means.push_back(trimmed_mean(log_speedups(baseline, other, better)));
    errors.push_back(means.back().error);
  }
  // Among many variants, some repeat their ratio by luck, so no error counts as less than the
  // median. In three rounds that is common, and the upper of two middle ones is taken.
  std::ranges::sort(errors);
  const double least_error = errors[(errors.size() - (baseline.size() > 3 ? 1 : 0)) / 2];
  const double probability = error_rate / static_cast<double>(others.size());  // Bonferroni
  std::vector<Speedup> found;
  for (const TrimmedMean& mean : means) {
    Speedup& speedup = found.emplace_back(Speedup{std::exp(mean.value)});
    if (mean.degrees == 0) continue;
    const double margin = critical_t(probability, mean.degrees) * std::max(mean.error, least_error);
    speedup.interval = {std::exp(mean.value - margin), std::exp(mean.value + margin)};
  }
  return found;
}

}  // namespace locus
