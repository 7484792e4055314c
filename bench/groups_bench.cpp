// Node groups beside a sort of the ranks' records. The ranks are dealt to their hosts in turn.

#include <malloc.h>

#include <algorithm>

#include <benchmark/benchmark.h>

#include "locus/cluster/team.hpp"

namespace {

std::vector<locus::RankLocation> dealt_in_turn(const benchmark::State& state) {
  std::vector<locus::RankLocation> ranks(state.range(0));
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].host = rank % state.range(1) * 0x9e3779b97f4a7c15;  // like a name's hash
  }
  return ranks;
}

template <class Work>
void time_on_fresh_records(benchmark::State& state, Work work) {
  // Each call gets new pages, as a program's one call does. Otherwise glibc would keep the memory
  // of only the smaller size from one call to the next.
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);  // NOLINT(concurrency-mt-unsafe): there is one thread
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    std::vector<locus::RankLocation> ranks = dealt_in_turn(state);
    state.ResumeTiming();
    work(ranks);
  }
}

void node_groups(benchmark::State& state) {
  time_on_fresh_records(state, [](auto& ranks) {
    benchmark::DoNotOptimize(locus::Team{std::move(ranks)}.groups(locus::GroupKind::node));
  });
}

void sort_records(benchmark::State& state) {
  time_on_fresh_records(state, [](auto& ranks) {
    std::ranges::sort(ranks, {}, &locus::RankLocation::host);
    benchmark::DoNotOptimize(ranks);
  });
}

// Ranks, then hosts.
BENCHMARK(node_groups)
    ->Args({1'048'576, 8'192})
    ->Args({104'858, 8'192})
    ->Args({1'048'576, 81'920})
    ->MinTime(0.1);
BENCHMARK(sort_records)->Args({1'048'576, 8'192})->MinTime(0.1);

}  // namespace

BENCHMARK_MAIN();
