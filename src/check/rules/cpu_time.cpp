// Threads that have to wait for CPU time: for a cgroup's quota, or for each other.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "check/placement.hpp"

namespace locus::check {
namespace {

constexpr Rule cpu_throttled{
    "cpu-throttled", Severity::warning,
    "The job's cgroup, or one above it, has a CPU quota, and has been stopped in over 10% of its "
    "periods, and in at least 20, since it was made.",
    "Once the quota is spent, all threads stop until the next period, and other ranks wait.",
    "Start no more threads than the quota has CPUs, raise it (docker --cpus, a pod's CPU limit, "
    "systemd's CPUQuota), or confine the job by a cpuset instead."};
constexpr Rule too_many_threads{
    "too-many-threads", Severity::warning,
    "A job has more threads than CPUs, or than its CPU quota rounded up. In a running job the "
    "runnable threads count. Otherwise OMP_NUM_THREADS does, and its kin for MKL, OpenBLAS, BLIS, "
    "NumExpr, Numba, Julia and Rayon, where they are set.",
    "The threads take turns, and each barrier waits for one that has no CPU.",
    "Lower the number of threads, or give the process more CPUs (Slurm: --cpus-per-task; "
    "mpirun: --map-by slot:PE=N). `locus exec` sets OMP_NUM_THREADS to fit, if it is unset."};
constexpr std::array cpu_time_rules{&cpu_throttled, &too_many_threads};

constexpr std::array thread_count_variables{
    "OMP_NUM_THREADS",     "MKL_NUM_THREADS",   "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS",    "RAYON_NUM_THREADS"};

std::string describe_quota(double cpus) {
  return fmt::format("a quota of {:.4g} CPU{}", cpus, cpus == 1 ? "" : "s");
}

bool exceeds_quota(std::size_t threads, double cpus) {
  return static_cast<double>(threads) > std::ceil(cpus);
}

/// A short burst, such as a container's start, is throttled in any group with a quota.
void check_throttling(const std::vector<CpuLimit>& limits, Report& report) {
  constexpr std::uint64_t least_periods = 20;
  constexpr unsigned tolerated_part = 10;
  for (const CpuLimit& limit : limits) {
    if (limit.throttled_periods < least_periods ||
        limit.throttled_periods <= limit.periods / tolerated_part)
      continue;
    report.find(cpu_throttled,
                fmt::format("{} has {}, and was stopped in {} of its {} periods, for {:.1f} s",
                            printable(limit.folder), describe_quota(limit.cpus),
                            limit.throttled_periods, limit.periods, limit.throttled_seconds));
  }
}

/// Threads can crowd on a part of the process's CPUs too, so each mask is tried.
void check_runnable_threads(const RunningProcess& process, Report& report) {
  std::map<CpuSet, std::size_t> runnable;
  CpuSet all;
  for (const RunningThread& thread : process.threads) {
    if (!thread.runnable) continue;
    ++runnable[thread.mask];
    all |= thread.mask;
  }
  runnable.try_emplace(all);
  std::pair<std::size_t, CpuSet> worst;
  for (const auto& entry : runnable) {
    std::size_t inside = 0;
    for (const auto& [mask, count] : runnable) inside += entry.first.contains(mask) ? count : 0;
    if (inside > entry.first.size() && inside > worst.first) worst = {inside, entry.first};
  }
  if (worst.first == 0) return;
  report.find(too_many_threads,
              fmt::format("PID {} has {} runnable threads on {}: {}", process.pid, worst.first,
                          count_of(worst.second.size(), "CPU"), worst.second.to_list()));
}

void check_cpu_time(const Subject& subject, Report& report) {
  check_cpu_time_of(subject.processes, report);
  if (!subject.processes.empty()) return;
  check_throttling(subject.node.cpu_limits, report);
  const Topology& topology = subject.node.topology;
  check_thread_variables({topology.allowed_cpus(), lists_all_cpus(subject.node),
                          topology.usable().cpu_quota, "this process"},
                         subject.environment, report);
}

}  // namespace

void check_thread_variables(const CpuBudget& budget, const Environment& environment,
                            Report& report) {
  const auto& [cpus, is_complete, quota, owner] = budget;
  for (const char* name : thread_count_variables) {
    // Of a list, the first number is that of the outermost threads.
    const std::string_view value = trim(split(environment.get(name).value_or(""), ',').front());
    if (value.empty() || value == "auto") continue;
    const auto threads = parse_number(value);
    if (!threads) {
      report.skip(too_many_threads, fmt::format("{}={} is no number", name, quote(value)));
      continue;
    }
    const std::string start = fmt::format("{} asks for {} threads, but {}", name, *threads, owner);
    if (*threads > cpus.size() && is_complete) {
      report.find(too_many_threads, fmt::format("{} may use {}: {}", start,
                                                count_of(cpus.size(), "CPU"), cpus.to_list()));
    } else if (quota && exceeds_quota(*threads, *quota)) {
      report.find(too_many_threads, fmt::format("{} has {}", start, describe_quota(*quota)));
    } else if (*threads > cpus.size()) {
      report.skip(too_many_threads, "the source may lack some of the node's CPUs");
    }
  }
}

void check_cpu_time_of(const std::vector<RunningProcess>& processes, Report& report) {
  struct Group {
    CpuLimit limit;
    RangeSet pids;
    std::size_t runnable = 0;
  };
  std::map<std::string, Group> groups;
  for (const RunningProcess& process : processes) {
    check_runnable_threads(process, report);
    for (const CpuLimit& limit : process.cpu_limits) {
      Group& group = groups[limit.folder];
      group.limit = limit;
      group.pids.insert({process.pid, process.pid});
      group.runnable += std::ranges::count(process.threads, true, &RunningThread::runnable);
    }
  }
  for (const auto& [folder, group] : groups) {
    check_throttling({group.limit}, report);
    if (!exceeds_quota(group.runnable, group.limit.cpus)) continue;
    report.find(too_many_threads, fmt::format("{} has {} for {} runnable threads of {}",
                                              printable(folder), describe_quota(group.limit.cpus),
                                              group.runnable, name_all("PID", group.pids)));
  }
}

constexpr Family cpu_time_family{cpu_time_rules, check_cpu_time};

}  // namespace locus::check
