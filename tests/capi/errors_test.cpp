#include <climits>
#include <cstdint>

#include <gmock/gmock.h>

#include "capi/handles.hpp"

namespace locus::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(CErrors, HaveTheCommandsStatusAndMessage) {
  const auto node = c_frontier();
  EXPECT_THAT(refusal_of([&] { c_plan(node, 65); }), StartsWith("1: 65 ranks need"));
  EXPECT_THAT(refusal_of([] { c_discover({"from", "/no/such/file"}); }),
              AllOf(StartsWith("2: "), HasSubstr("/no/such/file")));
  EXPECT_THAT(refusal_of([] { c_parse("{"); }), StartsWith("2: "));
  EXPECT_THAT(refusal_of([] { c_parse(""); }), StartsWith("2: "));
  EXPECT_THAT(refusal_of([&] { c_distances(node, "128"); }), StartsWith("2: CPUs '128'"));
  EXPECT_THAT(refusal_of([&] { c_distances(node, ""); }), HasSubstr("names no CPU"));
  EXPECT_THAT(refusal_of([&] { c_nics(node, {}, 0, List{"lo"}.get()); }), StartsWith("1: "));
  EXPECT_THAT(refusal_of([&] { c_nics(node, {}, 0, List{}.get()); }), StartsWith("1: "));
}

TEST(CErrors, NameTheOptionAtFault) {
  const auto node = c_frontier();
  const auto refusal = [&](const List& options) {
    return refusal_of([&] { c_plan(node, 1, options); });
  };
  EXPECT_THAT(refusal({"--domain", "numa"}), HasSubstr("takes gpus-per-rank, cores-per-rank"));
  EXPECT_THAT(refusal({"oversubscribe"}), StartsWith("2: option oversubscribe: its value is"));
  EXPECT_THAT(refusal({"domain", "die"}), StartsWith("2: option domain: 'die' is none of"));
  EXPECT_THAT(refusal({"cores-per-rank", "0"}), StartsWith("2: option cores-per-rank: '0'"));
  EXPECT_THAT(refusal({"cpus", "0", "cpus", "1"}), HasSubstr("more than once"));
  EXPECT_THAT(refusal_of([&] { c_nics(node, {"gpu", "8"}); }), StartsWith("2: option gpu: '8'"));
  EXPECT_THAT(refusal_of([&] { c_nics(node, {"gpu", "0", "cpus", "0"}); }), HasSubstr("exclude"));
}

TEST(CErrors, ClearTheResult) {
  const auto node = c_frontier();
  locus_topology* result = node.get();
  EXPECT_EQ(locus_parse(nullptr, nullptr, nullptr, &result), LOCUS_BAD_INPUT);
  EXPECT_EQ(result, nullptr);
  EXPECT_STREQ(locus_last_error(), "the text is NULL");
}

TEST(CErrors, AnswerEveryNull) {
  const auto node = c_frontier();
  char* text = nullptr;
  locus_distances* distances = nullptr;
  locus_nics* nics = nullptr;
  locus_plan* plan = nullptr;
  EXPECT_THAT(
      (std::array{locus_discover(nullptr, nullptr, nullptr),
                  locus_parse("{}", nullptr, nullptr, nullptr), locus_topology_json(nullptr, &text),
                  locus_topology_json(node.get(), nullptr),
                  locus_measure_distances(nullptr, nullptr, &distances),
                  locus_measure_distances(node.get(), nullptr, nullptr),
                  locus_choose_nics(nullptr, 0, nullptr, nullptr, &nics),
                  locus_choose_nics(node.get(), 0, nullptr, nullptr, nullptr),
                  locus_choose_nics_here(nullptr, 0, nullptr, nullptr, nullptr),
                  locus_make_plan(nullptr, 1, nullptr, nullptr, &plan),
                  locus_make_plan(node.get(), 1, nullptr, nullptr, nullptr),
                  locus_bind(nullptr, 0, nullptr)}),
      testing::Each(LOCUS_BAD_INPUT));
  EXPECT_THAT(
      (std::vector<const void*>{locus_gpu_at(nullptr, 0), locus_gpu_find(nullptr, "0"),
                                locus_gpu_find(node.get(), nullptr), locus_distance_at(nullptr, 0),
                                locus_nic_at(nullptr, 0), locus_rank_at(nullptr, 0)}),
      testing::Each(nullptr));
  EXPECT_EQ(locus_topology_warnings(nullptr), nullptr);
  EXPECT_EQ(locus_plan_warnings(nullptr), nullptr);
  EXPECT_THAT((std::array{locus_gpu_count(nullptr), locus_distance_count(nullptr),
                          locus_nic_count(nullptr), locus_rank_count(nullptr)}),
              testing::Each(0U));
  locus_topology_free(nullptr);
  locus_distances_free(nullptr);
  locus_nics_free(nullptr);
  locus_plan_free(nullptr);
}

TEST(CErrors, AnswerNumbersOutOfRange) {
  const auto node = c_frontier();
  for (const int number : {INT_MIN, -2, 65'537, INT_MAX}) {
    EXPECT_THAT(refusal_of([&] { c_plan(node, number); }), StartsWith("2: the number of ranks"));
    EXPECT_THAT(refusal_of([&] { c_nics(node, {}, number); }), StartsWith("2: the local rank"));
  }
  EXPECT_THAT(refusal_of([&] { c_plan(node, 0); }), StartsWith("2: the number of ranks is 0"));
  EXPECT_EQ(locus_gpu_at(node.get(), 8), nullptr);
  EXPECT_STREQ(locus_last_error(), "there is no GPU 8 among 8 GPUs");
  EXPECT_EQ(locus_distance_at(c_distances(node, nullptr).get(), 12), nullptr);
  EXPECT_EQ(locus_nic_at(c_nics(node, {}).get(), SIZE_MAX), nullptr);
  EXPECT_EQ(locus_rank_at(c_plan(node, 2).get(), 2), nullptr);
  EXPECT_EQ(locus_bind(c_plan(node, 2).get(), 2, nullptr), LOCUS_BAD_INPUT);
}

TEST(CErrors, CutALongMessage) {
  EXPECT_EQ(locus_set_error(LOCUS_SYSTEM_ERROR, std::string(100'000, 'x').c_str()),
            LOCUS_SYSTEM_ERROR);
  EXPECT_EQ(locus_last_error(), std::string(2047, 'x'));
  locus_set_error(LOCUS_BAD_INPUT, nullptr);
  EXPECT_STREQ(locus_last_error(), "");
}

}  // namespace
}  // namespace locus::test
