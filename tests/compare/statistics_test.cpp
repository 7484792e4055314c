#include "compare/statistics.hpp"

#include <cmath>
#include <random>

#include <gmock/gmock.h>

namespace locus {
namespace {

/// The standard's distributions differ from library to library.
class Dice {
 public:
  double uniform() { return (static_cast<double>(bits_()) + 0.5) / 4294967296.0; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

 private:
  std::mt19937 bits_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed):
                          // each run is to be the same
};

struct Noise {
  const char* name;
  double (*time)(Dice&, double progress);
};

// Large enough that the 2% of `same` hide nothing.
constexpr std::array noises{
    Noise{"normal", [](Dice& dice, double) { return std::exp(0.2 * dice.normal()); }},
    Noise{"uniform", [](Dice& dice, double) { return 1 + dice.uniform(); }},
    Noise{"skewed", [](Dice& dice, double) { return 1 + 0.3 * std::exp(dice.normal()); }},
    Noise{"outliers",
          [](Dice& dice, double) {
            const double usual = 1 + 0.1 * dice.normal();
            return dice.uniform() < 0.1 ? 5 * usual : usual;
          }},
    Noise{"two modes",
          [](Dice& dice, double) {
            const double mode = dice.uniform() < 0.5 ? 1 : 1.5;
            return mode + 0.01 * dice.normal();
          }},
    Noise{"drift",
          [](Dice& dice, double progress) { return (1 + progress) * (1 + 0.05 * dice.normal()); }},
    Noise{"cooling down", [](Dice& dice, double progress) {
            return (1 + std::exp(-5 * progress)) * (1 + 0.05 * dice.normal());
          }}};

/// In the order of real runs. All but the baseline are `gain` times as fast.
std::vector<Speedup> trial(Dice& dice, const Noise& noise, std::size_t others, std::size_t runs,
                           double gain = 1) {
  const std::size_t count = others + 1;
  std::vector<Series> series(count);
  for (std::size_t turn = 0; turn < runs * count; ++turn) {
    const std::size_t variant = variant_at(turn / count, turn % count, count);
    const double progress = static_cast<double>(turn) / static_cast<double>(runs * count);
    series[variant].push_back(noise.time(dice, progress) / (variant == 0 ? 1 : gain));
  }
  return speedups(series.front(), {series.begin() + 1, series.end()}, Better::lower);
}

bool is_difference(const Speedup& speedup) {
  return speedup.verdict() == Verdict::faster || speedup.verdict() == Verdict::slower;
}

TEST(Speedups, CallEqualVariantsDifferentInAtMostOneTrialOfTwenty) {
  Dice dice;
  for (const Noise& noise : noises) {
    for (const std::size_t runs : {3, 6, 10}) {
      for (const std::size_t others : {1, 2, 5, 20}) {
        const int trials = others < 5 ? 1000 : 200;
        int wrong = 0;
        for (int count = 0; count < trials; ++count)
          wrong += std::ranges::any_of(trial(dice, noise, others, runs), is_difference) ? 1 : 0;
        EXPECT_LE(wrong * 20, trials) << noise.name << ", " << runs << " runs, " << others;
      }
    }
  }
}

TEST(Speedups, FindATwofoldGainUnderEveryNoise) {
  Dice dice;
  for (const Noise& noise : noises) {
    int found = 0;
    for (int count = 0; count < 100; ++count)
      found += trial(dice, noise, 1, 10, 2).front().verdict() == Verdict::faster ? 1 : 0;
    EXPECT_GE(found, 80) << noise.name;
  }
}

Speedup one_speedup(const Series& baseline, const Series& other, Better better = Better::lower) {
  return speedups(baseline, {other}, better).front();
}

TEST(Speedups, AreAboveOneForTheBetterVariant) {
  EXPECT_NEAR(one_speedup({4, 4}, {1, 1}).ratio, 4, 1e-9);
  EXPECT_EQ(one_speedup({4, 4}, {1, 1}).verdict(), Verdict::faster);
  EXPECT_EQ(one_speedup({4, 4}, {1, 1}, Better::higher).verdict(), Verdict::slower);
}

TEST(Speedups, PassOverOneOutlierInSix) {
  const Series steady{1, 1.002, 0.999, 1.001, 1, 0.998};
  EXPECT_EQ(one_speedup(steady, {1.001, 1, 9, 1, 1.002, 1}).verdict(), Verdict::same);
  EXPECT_EQ(one_speedup(steady, {0.5, 0.5, 9, 0.5, 0.5, 0.5}).verdict(), Verdict::faster);
}

TEST(Speedups, AreUnclearWhereTheRunsCannotTell) {
  EXPECT_EQ(one_speedup({9}, {1}).verdict(), Verdict::unclear);
  EXPECT_EQ(one_speedup({1, 2, 1, 2}, {2, 1, 2, 1}).verdict(), Verdict::unclear);
}

TEST(Speedups, CallACertainPercentTheSame) {
  EXPECT_EQ(one_speedup({1, 1, 1}, {1.01, 1.01, 1.01}).verdict(), Verdict::same);
  EXPECT_EQ(one_speedup({1, 1, 1}, {1.03, 1.03, 1.03}).verdict(), Verdict::slower);
}

TEST(CriticalT, AgreesWithTheTables) {
  EXPECT_NEAR(critical_t(0.05, 1), 12.706, 1e-3);
  EXPECT_NEAR(critical_t(0.05, 2), 4.303, 1e-3);
  EXPECT_NEAR(critical_t(0.01, 5), 4.032, 1e-3);
  EXPECT_NEAR(critical_t(0.001, 30), 3.646, 1e-3);
}

}  // namespace
}  // namespace locus
