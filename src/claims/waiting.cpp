#include "claims/waiting.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "claims/choice.hpp"
#include "claims/sharing.hpp"
#include "core/text.hpp"
#include "emit/rank_variables.hpp"
#include "gpu/backend.hpp"
#include "os/input.hpp"

namespace locus {
namespace {

using Seconds = std::chrono::duration<double>;

/// Nothing rings when a program without a claim ends, or when a waiter ahead is stopped.
constexpr Seconds look_interval{2};
constexpr std::chrono::milliseconds turn_patience{2'000};

/// Such as by Ctrl-Z. It keeps its place, but others pass it meanwhile.
bool is_stopped(unsigned pid) {
  const std::string status = read_if_possible(fmt::format("/proc/{}/status", pid));
  return field(status, "State:").starts_with('T');
}

class Waiter {
 public:
  Waiter(const Topology& topology, const FileTree& tree, const PlanRequest& placement,
         const Environment& environment, const ClaimRequest& request)
      : topology_{topology},
        tree_{tree},
        placement_{placement},
        environment_{environment},
        request_{request} {}

  HeldClaim wait() && {
    const auto start = std::chrono::steady_clock::now();
    for (bool has_said = false;;) {
      if (auto held = attempt()) return std::move(*held);
      const Seconds waited = std::chrono::steady_clock::now() - start;
      if (request_.timeout && waited.count() >= *request_.timeout) {
        throw Unsatisfiable{
            fmt::format("no room for {}{}: {}; see `locus ps`", wanted(),
                        request_.timeout == 0 ? "" : fmt::format(" within {} s", *request_.timeout),
                        obstacle_)};
      }
      if (!std::exchange(has_said, true) && request_.on_waiting)
        request_.on_waiting(fmt::format("waiting for {}: {}", wanted(), obstacle_));
      await_change(start);
    }
  }

 private:
  /// Behind a waiter that runs, nothing changes until the bell rings. If hundreds read the whole
  /// ledger at each look, the first of them would seldom get its turn.
  void await_change(std::chrono::steady_clock::time_point start) {
    while (true) {
      std::optional<Seconds> patience;
      if (must_look_again_) patience = look_interval;
      if (request_.timeout) {
        const Seconds left =
            Seconds{*request_.timeout} - (std::chrono::steady_clock::now() - start);
        if (left <= Seconds{0}) return;
        patience = std::min(patience.value_or(look_interval * 1e5), left);
      }
      if (sleep(patience) || !pid_ahead_ || is_stopped(*pid_ahead_)) return;
    }
  }

  std::string wanted() const {
    std::string cores = count_of(request_.cores.value_or(0), "core");
    if (gpus_ == 0) return cores;
    return count_of(gpus_, "GPU") + (request_.cores ? " and " + cores : "");
  }

  /// The last of the waiters that came earlier, and might take what this one could.
  const Claim* waiter_ahead(const std::vector<Claim>& others) const {
    for (const Claim& other : std::views::reverse(others)) {
      if (!other.is_waiting() || other.within != place_.within ||
          (!entry_.name().empty() && other.arrival >= place_.arrival))
        continue;
      const bool competes =
          gpus_ > 0 && other.wanted_gpus > 0
              ? std::ranges::find_first_of(other.gpus, place_.gpus) != other.gpus.end()
              : other.cpus.intersects(place_.cpus);
      if (competes && !is_stopped(other.pid)) return &other;
    }
    return nullptr;
  }

  std::optional<HeldClaim> attempt() {
    // NVML is slow, so it is not asked during a turn, nor by one that must wait anyway.
    std::map<GpuId, unsigned> busy;
    const bool asks_drivers =
        gpus_ > 0 && (!pid_ahead_ || !waiter_ahead(ledger_.foreign(ledger_.read())));
    if (asks_drivers) busy = busy_gpus(topology_, tree_);

    const Descriptor turn = ledger_.take_turn(turn_patience);
    must_look_again_ = true;
    pid_ahead_.reset();
    obstacle_ = "another process is stopped while it chooses";
    if (!turn.is_open()) return std::nullopt;
    const std::vector<Claim> claims = ledger_.read(turn);
    const std::vector<Claim> others = ledger_.foreign(claims);
    place_.within = ledger_.enclosing(claims);
    if (entry_.name().empty()) place_.arrival = next_arrival(claims);
    Taken taken = Taken::by(others, topology_);
    std::erase_if(busy, [&](const auto& gpu) { return !taken.gpus.insert(gpu.first).second; });

    const Claim* ahead = waiter_ahead(others);
    if (ahead) pid_ahead_ = ahead->pid;
    if (!ahead && gpus_ > 0 && !asks_drivers) {
      eventfd_write(bell()->number(), 1);
      return std::nullopt;
    }
    if (const auto grant = ahead ? std::nullopt : chooser_.choose(taken))
      return hold(*grant, others);

    obstacle_ = describe_obstacle(others, taken, busy, ahead);
    if (request_.timeout == 0) return std::nullopt;
    if (entry_.name().empty()) entry_ = ledger_.add(place_);
    must_look_again_ = ahead != nullptr || !busy.empty();
    for (const Claim& other : others) {
      if (ahead ? &other == ahead : !other.is_waiting()) watch(other.name);
    }
    return std::nullopt;
  }

  HeldClaim hold(const Grant& grant, const std::vector<Claim>& others) {
    PlanRequest placement = placement_;
    placement.cores_per_rank = request_.cores;
    Plan plan = plan_share(topology_, placement, environment_, grant.gpus, grant.cpus, 1);
    RankPlan& row = plan.ranks.front();
    entry_ = ledger_.add({.command = "claim",
                          .gpus = row.gpus,
                          .cpus = row.cpus,
                          .nics = row.nics,
                          .within = place_.within,
                          .arrival = place_.arrival});
    for (auto& [name, value] : ledger_.variables_within(entry_)) row.env[name] = value;
    append(plan.warnings, warnings_);
    append(plan.warnings, name_holders(others, row.gpus, row.cpus));
    return {std::move(entry_), std::move(plan)};
  }

  std::string describe_obstacle(const std::vector<Claim>& others, const Taken& taken,
                                const std::map<GpuId, unsigned>& busy, const Claim* ahead) const {
    std::vector<std::string> parts;
    if (ahead) parts.push_back(ahead->describe() + " has waited longer");
    if (gpus_ > 0) parts.push_back(count_of(chooser_.free_gpus(taken).size(), "GPU") + " free");
    if (request_.cores) parts.push_back(count_of(chooser_.free_cores(taken), "core") + " free");
    if (const auto holders = holders_of(others, place_.gpus, place_.cpus); !holders.empty())
      parts.push_back("others held by " + holders);
    if (!busy.empty()) {
      parts.push_back(fmt::format("GPU {} in use by pid {}, which has no claim",
                                  busy.begin()->first.value, busy.begin()->second));
    }
    return join(parts, ", ");
  }

  const std::shared_ptr<const Descriptor>& bell() {
    if (!bell_)
      bell_ = std::make_shared<Descriptor>(
          checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "wait for a claim"));
    return bell_;
  }

  void watch(const std::string& name) {
    if (watched_.insert(name).second) ledger_.ring_at_end_of(name, bell());
  }

  /// Whether the bell has rung.
  bool sleep(std::optional<Seconds> patience) {
    pollfd watched{bell()->number(), POLLIN, 0};
    const int rung =
        poll(&watched, 1, patience ? static_cast<int>(patience->count() * 1'000) + 1 : -1);
    eventfd_t rings = 0;
    if (rung > 0) eventfd_read(watched.fd, &rings);
    if (request_.on_signal) request_.on_signal();
    return rung > 0;
  }

  const Topology& topology_;
  const FileTree& tree_;
  const PlanRequest& placement_;
  const Environment& environment_;
  const ClaimRequest& request_;
  unsigned gpus_ = request_.gpus.value_or(request_.cores ? 0 : 1);
  Warnings warnings_;
  ClaimChooser chooser_{topology_, placement_, environment_, gpus_, request_.cores, warnings_};
  NodeLedger ledger_{topology_, environment_};
  Claim place_{.command = "claim",
               .gpus = gpus_ > 0 ? chooser_.pool().gpus : std::vector<GpuId>{},
               .cpus = chooser_.pool().cpus,
               .wanted_gpus = gpus_,
               .wanted_cores = request_.cores.value_or(0)};
  LedgerEntry entry_;
  std::shared_ptr<const Descriptor> bell_;
  std::set<std::string> watched_;
  std::string obstacle_;
  std::optional<unsigned> pid_ahead_;
  bool must_look_again_ = false;
};

}  // namespace

HeldClaim wait_for_claim(const Topology& topology, const FileTree& tree,
                         const PlanRequest& placement, const Environment& environment,
                         const ClaimRequest& request) {
  if (request.gpus == 0U && !request.cores) throw BadInput{"a claim without GPUs needs --cores"};
  const NicChooser refuses_unknown_nics_now{topology, placement.nics};
  return Waiter{topology, tree, placement, environment, request}.wait();
}

std::map<GpuId, unsigned> busy_gpus(const Topology& topology, const FileTree& tree) {
  std::map<GpuId, unsigned> busy;
  for (const auto& [pid, gpus] : find_gpu_programs(tree, topology)) {
    if (std::cmp_equal(pid, getpid())) continue;
    for (const GpuId gpu : gpus) busy.emplace(gpu, pid);
  }
  return busy;
}

}  // namespace locus
