#include <gmock/gmock.h>

#include "compare/comparison.hpp"

namespace locus {
namespace {

/// A variant for each time; 0 stands for one that fails.
Comparison judged(const std::vector<double>& times) {
  Comparison comparison;
  for (const double time : times) {
    Variant& variant = comparison.variants.emplace_back(Variant{.figures = {time, time, time}});
    if (time == 0) variant.failure.emplace();
  }
  judge(comparison);
  return comparison;
}

TEST(Judge, ChoosesTheFastestOfThoseThatBeatTheDefaults) {
  EXPECT_EQ(judged({4, 3, 2, 1, 5}).winner, 3U);
  EXPECT_EQ(judged({4, 4, 2}).winner, 2U);
}

TEST(Judge, KeepsTheDefaultsAgainstAVariantThatIsTheSame) {
  EXPECT_EQ(judged({4, 2, 1.99}).winner, Comparison::defaults);
  EXPECT_EQ(judged({4, 4, 3.99}).winner, std::nullopt);
}

TEST(Judge, LetsUnboundWinIfTheDefaultsAreSlowerOrFail) {
  EXPECT_EQ(judged({1, 2, 1.5}).winner, Comparison::unbound);
  EXPECT_EQ(judged({1, 0}).winner, Comparison::unbound);
}

TEST(Judge, TakesTheDefaultsAsTheBaselineIfUnboundFails) {
  const Comparison comparison = judged({0, 2, 1});
  EXPECT_EQ(comparison.baseline, Comparison::defaults);
  EXPECT_EQ(comparison.variants[0].verdict(), "failed");
  EXPECT_EQ(comparison.variants[2].verdict(), "faster");
  EXPECT_EQ(judged({0, 0}).baseline, std::nullopt);
}

}  // namespace
}  // namespace locus
