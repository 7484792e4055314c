// What every rule of all_families must have.

#include <gmock/gmock.h>

#include "check/check.hpp"
#include "support/machine.hpp"

namespace locus::check {
namespace {

TEST(EveryRule, HasAnIdOfItsOwnAndAdviceInSentences) {
  std::set<std::string_view> ids;
  for (const Family* family : all_families) {
    for (const Rule* rule : family->rules) {
      EXPECT_TRUE(ids.insert(rule->id).second) << rule->id;
      EXPECT_THAT(std::string{rule->id}, testing::MatchesRegex("[a-z]+(-[a-z]+)+"));
      EXPECT_TRUE(rule->cause.ends_with('.') && rule->effect.ends_with('.') &&
                  rule->remedy.ends_with('.'))
          << rule->id;
    }
  }
}

TEST(EveryRule, FindsNothingOnASoundNodeAndCanBeIgnored) {
  const Node node{test::gpu_machine(4).build()};
  const Environment none;
  const Subject subject{node, none, {}, node};
  EXPECT_THAT(diagnose(subject).findings, testing::IsEmpty());
  EXPECT_THAT(diagnose(subject).not_checked, testing::Not(testing::IsEmpty()));
  const std::vector<std::string> ids = rule_ids();
  EXPECT_THAT(diagnose(subject, {ids.begin(), ids.end()}).not_checked, testing::IsEmpty());
}

}  // namespace
}  // namespace locus::check
