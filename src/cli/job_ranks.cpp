#include "cli/job_ranks.hpp"

#include <unistd.h>

#include <limits>

#include <fmt/format.h>

#include "check/rank_survey.hpp"
#include "claims/launch_notes.hpp"
#include "cli/console.hpp"
#include "discover/library_settings.hpp"
#include "launch/kernel_binding.hpp"
#include "locus/core/error.hpp"
#include "options/request_words.hpp"

namespace locus::cli {
namespace {

/// Each look reads all of /proc, and a long list is one of ranks anyway.
void hint_at_launchers(const std::set<unsigned>& pids) {
  constexpr std::size_t most = 4;
  if (pids.size() > most) return;
  for (const unsigned pid : pids) {
    std::vector<RankProcess> ranks;
    try {
      ranks = ranks_of_launcher(pid);
    } catch (const BadInput&) {
      continue;
    }
    const auto is_named = [&](const RankProcess& rank) { return pids.contains(rank.pid); };
    if (std::ranges::any_of(ranks, is_named) || (ranks.size() == 1 && seat_of_process(pid)))
      continue;
    report(
        fmt::format("process {0} has started {1}, and --pid looks only at the process itself; "
                    "for the ranks, give --launcher-pid {0}",
                    pid, count_of(ranks.size(), "rank")));
  }
}

}  // namespace

RankReport report_on_this_rank(const Topology& topology, const RankSeat& seat,
                               const Environment& environment) {
  constexpr std::array modes{"local", "preferred", "strict", "interleave", "other"};
  MemoryBinding memory;
  if (const auto policy = read_memory_policy())
    memory = {modes.at(static_cast<std::size_t>(policy->mode)), policy->nodes};
  RankReport rank = check::survey_rank(topology, seat, read_affinity(), memory,
                                       read_library_settings(environment).environment);
  rank.pid = getpid();
  return rank;
}

std::map<unsigned, CpuSet> cpus_of_earlier_ranks(const Environment& environment,
                                                 const CpuSet& own) {
  std::map<unsigned, CpuSet> others;
  try {
    const LaunchedRank rank = identify_rank(environment, ProcessTree::live(environment));
    // The ranks of a `locus run` inside have one launcher's numbers between them.
    if (seat_of(rank, environment).launcher != rank.launcher->name) return {};
    for (const auto& [other, note] : exchange_notes(environment, rank, "check", own.to_list()))
      others.emplace(other, CpuSet::from_list(note).value_or(CpuSet{}));
  } catch (const BadInput&) {
    return {};  // a check does not depend on a launcher's variables
  }
  return others;
}

void RunningJob::add_flags(Arguments& arguments) {
  arguments.group("Running processes of this node");
  const auto take_pids = [this](const std::string& given) {
    for (const std::string_view item : read_list(given)) {
      const auto pid = parse_number(item);
      if (!pid) throw BadInput{fmt::format("{} is no process id", quote(item))};
      pids.insert(*pid);
    }
  };
  arguments.list("--pid", "PID", take_pids, "These processes, one for each rank");
  const auto take_launcher = [this](const std::string& given) {
    launcher = read_count(given, 1, std::numeric_limits<pid_t>::max());
  };
  arguments.value("--launcher-pid", "PID", take_launcher,
                  "The ranks of this srun, mpirun, torchrun or `locus run`");
  arguments.text("--job", "ID", slurm_job, "The ranks of this Slurm job, or of its step ID.STEP");
}

RunningJob::Found RunningJob::find(const Environment& environment) const {
  if (launcher ? slurm_job || !pids.empty() : slurm_job && !pids.empty())
    throw BadInput{"--pid, --launcher-pid and --job exclude each other; give one"};
  Found found;
  if (!pids.empty()) {
    found.processes = read_running_processes(pids);
    hint_at_launchers(pids);
    for (const RunningProcess& process : found.processes) {
      const auto number = static_cast<unsigned>(found.seats.size());
      found.seats[process.pid] =
          seat_of_process(process.pid).value_or(RankSeat{"none", number, {}, number});
    }
    return found;
  }
  std::map<unsigned, std::set<unsigned>> families;
  for (RankProcess& rank : launcher ? ranks_of_launcher(*launcher)
                                    : ranks_of_slurm_job(slurm_job.value_or(""), environment)) {
    found.seats[rank.pid] = std::move(rank.seat);
    families[rank.pid] = std::move(rank.workers);
  }
  found.processes = read_with_workers(families);
  if (found.processes.empty()) throw BadInput{"the job's ranks have just ended"};
  return found;
}

}  // namespace locus::cli
