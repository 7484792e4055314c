// Allocation and release on a cluster that is 90% full, beside a linear first fit.

#include <algorithm>
#include <chrono>
#include <random>

#include <benchmark/benchmark.h>

#include "locus/formats/topology_formats.hpp"
#include "locus/place/allocator.hpp"

namespace {

/// Takes the first domain that has room, by counts alone: it does not even choose the cores.
class FirstFit {
 public:
  struct Booking {
    std::size_t domain;
    locus::TaskRequest need;
    const locus::TaskRequest& request() const { return need; }
  };

  FirstFit(const locus::Topology& topology, std::size_t nodes) {
    const std::size_t per_node = topology.numa_nodes().size();
    const Free empty{
        static_cast<double>(topology.cores().size()) / static_cast<double>(per_node),
        static_cast<double>(topology.gpus().size()) / static_cast<double>(per_node),
        static_cast<double>(topology.numa_nodes().front().memory_bytes.value_or(0) >> 20U)};
    domains_.assign(nodes * per_node, empty);
  }

  std::optional<Booking> allocate(const locus::TaskRequest& request) {
    const Free need = need_of(request);
    for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
      Free& free = domains_[domain];
      if (free.cores < need.cores || free.gpus < need.gpus || free.mib < need.mib) continue;
      free = {free.cores - need.cores, free.gpus - need.gpus, free.mib - need.mib};
      return Booking{domain, request};
    }
    return std::nullopt;
  }

  void release(const Booking& booking) {
    const Free need = need_of(booking.request());
    Free& free = domains_[booking.domain];
    free = {free.cores + need.cores, free.gpus + need.gpus, free.mib + need.mib};
  }

 private:
  struct Free {
    double cores;
    double gpus;
    double mib;
  };
  static Free need_of(const locus::TaskRequest& request) {
    return {static_cast<double>(request.cores_per_rank), request.gpus_per_rank,
            static_cast<double>(request.mib_per_rank)};
  }
  std::vector<Free> domains_;
};

locus::TaskRequest random_request(std::mt19937& random) {
  constexpr std::array gpus{0.0, 0.0, 0.5, 1.0};
  return {.cores_per_rank = 1U << random() % 4,
          .gpus_per_rank = gpus.at(random() % 4),
          .mib_per_rank = 1024 * (1 + random() % 16)};
}

constexpr std::size_t batch = 16;

/// Each iteration ends a batch of tasks chosen at random, and starts tasks until 90% of the cores
/// are booked again. Only the scheduler's calls are timed, and the time is given per task.
template <class Scheduler>
void churn(benchmark::State& state, Scheduler& scheduler, std::size_t cores) {
  using Clock = std::chrono::steady_clock;
  using Booking = decltype(scheduler.allocate({}))::value_type;
  std::mt19937 random{1};
  // Drawn beforehand, and too many for a branch predictor to learn.
  std::vector<locus::TaskRequest> requests(65'536);
  std::ranges::generate(requests, [&] { return random_request(random); });
  std::uint16_t next = 0;
  std::vector<Booking> live;
  std::vector<Booking> ended;
  std::size_t used = 0;
  const auto fill = [&] {
    while (used < cores * 9 / 10) {
      auto booking = scheduler.allocate(requests[next++]);
      if (booking) used += live.emplace_back(std::move(*booking)).request().cores_per_rank;
    }
  };
  fill();
  for ([[maybe_unused]] auto iteration : state) {
    for (ended.clear(); ended.size() < batch; live.pop_back()) {
      std::swap(live[random() % live.size()], live.back());
      used -= ended.emplace_back(std::move(live.back())).request().cores_per_rank;
    }
    const auto start = Clock::now();
    for (Booking& booking : ended) scheduler.release(std::move(booking));
    fill();
    state.SetIterationTime(std::chrono::duration<double>{Clock::now() - start}.count() / batch);
  }
}

void allocator(benchmark::State& state) {
  locus::Allocator scheduler;
  scheduler.add_nodes(locus::example_topology("frontier"), state.range());
  churn(state, scheduler, scheduler.total_cores());
}

void first_fit(benchmark::State& state) {
  const locus::Topology topology = locus::example_topology("frontier");
  FirstFit scheduler{topology, static_cast<std::size_t>(state.range())};
  churn(state, scheduler, topology.cores().size() * state.range());
}

BENCHMARK(allocator)->Arg(100)->Arg(10'000)->Iterations(50'000)->UseManualTime();
BENCHMARK(first_fit)->Arg(10'000)->Iterations(2'000)->UseManualTime();

}  // namespace

BENCHMARK_MAIN();
