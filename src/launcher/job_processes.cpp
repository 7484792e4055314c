// A rank is the innermost process that has other rank variables than its parent. So daemons that
// one launcher starts as another's ranks are passed over, and a rank's workers are no ranks.
#include "launcher/job_processes.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "core/text.hpp"
#include "discover/process_list.hpp"
#include "locus/core/error.hpp"

namespace locus {
namespace {

/// These start a program as their child, and wait for it.
constexpr std::string_view wrapper_programs =
    "sh bash dash ash zsh ksh ksh93 csh tcsh fish busybox time timeout strace perf nsys locus "
    "starter starter-suid";
/// These may have a rank's variables although no rank runs below them here.
constexpr std::string_view launcher_programs =
    "srun slurmstepd orted orterun prted prterun prte mpirun mpiexec mpiexec.hydra hydra_pmi_proxy "
    "hydra_bstrap_proxy flux-broker flux-shell";

bool runs_one_of(std::string_view programs, unsigned pid) {
  return std::ranges::count(words(programs), program_of(pid)) != 0;
}

std::optional<unsigned> number_if_any(const Environment& environment, std::string_view name) {
  return parse_number(trim(environment.get(name).value_or("")));
}

/// Nothing unless the process is the first to have a rank's variables.
std::optional<RankSeat> seat_of_started(const Environment& environment, const Ancestor& parent) {
  std::optional<Ancestor> next = parent;
  const ProcessTree tree{[&] { return std::exchange(next, std::nullopt); }, {}};
  LaunchedRank launched;
  try {
    // With local numbers given, no launcher's own command is asked for them.
    launched = identify_rank(environment, tree, {.local_rank = 0, .local_size = 1});
  } catch (const BadInput&) {
    return std::nullopt;
  }
  if (!launched.starter) {
    const auto rank = environment.get("LOCUS_RANK");
    if (!rank || (parent.environment && parent.environment->get("LOCUS_RANK") == rank &&
                  program_of(parent.pid) != "locus"))
      return std::nullopt;
    return seat_of({}, environment);
  }
  const Launcher::Variables& names = launched.launcher->variables;
  const auto local_size = number_if_any(environment, names.local_size);
  launched.local_rank = number_if_any(environment, names.local_rank).value_or(0);
  launched.local_size = local_size.value_or(1);
  launched.knows_local_size = local_size.has_value();
  return seat_of(launched, environment);
}

class ProcessFamilies {
 public:
  ProcessFamilies() {
    for (const auto& [pid, stat] : processes_) children_[stat.parent].push_back(pid);
  }

  const std::map<unsigned, TaskStat>& all() const { return processes_; }

  const std::optional<Environment>& environment_of(unsigned pid) {
    const auto [entry, is_new] = environments_.try_emplace(pid);
    if (is_new) entry->second = read_start_environment(pid);
    return entry->second;
  }

  std::string_view variable_of(unsigned pid, std::string_view name) {
    const auto& environment = environment_of(pid);
    return environment ? environment->get(name).value_or("") : "";
  }

  /// With the root itself.
  std::set<unsigned> family_of(unsigned root) {
    std::set<unsigned> family;
    for (std::vector<unsigned> open{root}; !open.empty();) {
      const unsigned pid = open.back();
      open.pop_back();
      if (family.insert(pid).second)
        open.insert(open.end(), children_[pid].begin(), children_[pid].end());
    }
    return family;
  }

  std::vector<RankProcess> ranks_among(const std::set<unsigned>& pids) {
    std::map<unsigned, RankSeat> seats;
    for (const unsigned pid : pids) {
      const auto& environment = environment_of(pid);
      const unsigned parent = processes_.at(pid).parent;
      if (!environment) continue;
      if (auto seat =
              seat_of_started(*environment, {static_cast<pid_t>(parent), environment_of(parent)}))
        seats.emplace(pid, std::move(*seat));
    }
    std::vector<RankProcess> ranks;
    for (const auto& entry : seats) {
      const unsigned first = entry.first;
      const auto is_other_rank = [&](unsigned pid) { return pid != first && seats.contains(pid); };
      std::set<unsigned> family = family_of(first);
      if (std::ranges::any_of(family, is_other_rank) || family.contains(getpid())) continue;
      const unsigned program = below_wrappers(first);
      if (is_idle_helper(program)) continue;
      for (unsigned pid = program; family.erase(pid) != 0;) pid = processes_.at(pid).parent;
      ranks.push_back({entry.second, program, std::move(family)});
    }
    return ranks;
  }

 private:
  /// Of a pipeline, the program is the part that has done the most work.
  unsigned below_wrappers(unsigned pid) {
    while (!children_[pid].empty() && runs_one_of(wrapper_programs, pid)) {
      pid = std::ranges::max(children_[pid], {}, [&](unsigned child) {
        std::uint64_t ticks = 0;
        for (const unsigned each : family_of(child)) ticks += processes_.at(each).cpu_ticks;
        return ticks;
      });
    }
    return pid;
  }

  /// A daemon, or the prompt of `srun --pty`.
  bool is_idle_helper(unsigned pid) {
    return runs_one_of(launcher_programs, pid) ||
           (!variable_of(pid, "SLURM_PTY_PORT").empty() && runs_one_of(wrapper_programs, pid));
  }

  std::map<unsigned, TaskStat> processes_ = list_processes();
  std::map<unsigned, std::vector<unsigned>> children_;
  std::map<unsigned, std::optional<Environment>> environments_;
};

/// slurmstepd is their parent. What ties them to srun is the port on which it waits for their end.
std::set<unsigned> tasks_of_srun(ProcessFamilies& processes, unsigned srun) {
  const std::set<unsigned> ports = listening_ports_of(srun);
  std::set<unsigned> tasks;
  for (const auto& [pid, stat] : processes.all()) {
    if (ports.empty() || stat.start_ticks < processes.all().at(srun).start_ticks) continue;
    const auto port = parse_number(processes.variable_of(pid, "SLURM_SRUN_COMM_PORT"));
    if (port && ports.contains(*port) && !tasks.contains(pid))
      tasks.merge(processes.family_of(pid));
  }
  return tasks;
}

bool is_in_slurm_job(const Environment& environment, std::string_view job) {
  const std::vector<std::string_view> parts = split(job, '.');
  if (parts.size() > 1 && environment.get("SLURM_STEP_ID") != parts.back()) return false;
  return environment.get("SLURM_JOB_ID") == parts.front() ||
         fmt::format("{}_{}", environment.get("SLURM_ARRAY_JOB_ID").value_or(""),
                     environment.get("SLURM_ARRAY_TASK_ID").value_or("")) == parts.front();
}

bool is_slurm_job_id(std::string_view job) {
  const std::vector<std::string_view> parts = split(job, '.');
  const std::vector<std::string_view> array = split(parts.front(), '_');
  return parts.size() <= 2 && array.size() <= 2 && parse_number(array.front()) &&
         parse_number(array.back()) && (parts.size() == 1 || parse_number(parts.back()));
}

}  // namespace

RankSeat seat_of(const LaunchedRank& launched, const Environment& environment) {
  RankSeat seat{.launcher = std::string{launched.launcher->name},
                .rank = launched.rank.value_or(launched.local_rank),
                .size = launched.size,
                .local_rank = launched.local_rank};
  if (launched.knows_local_size) seat.local_size = launched.local_size;
  const Environment* starters =
      launched.starter && launched.starter->environment ? &*launched.starter->environment : nullptr;
  // An mpirun may hand the variables of its own node to the ranks on all others.
  const bool is_own = !starters || launched.launcher == &srun_launcher;
  seat.host = (is_own ? environment : *starters).get("SLURMD_NODENAME").value_or("");

  const auto local_rank = number_if_any(environment, "LOCUS_LOCAL_RANK");
  const auto local_size = number_if_any(environment, "LOCUS_LOCAL_SIZE");
  const auto is_inherited = [&](std::string_view name) {
    return starters && starters->get(name) == environment.get(name);
  };
  if (!local_rank || (is_inherited("LOCUS_LOCAL_RANK") && is_inherited("LOCUS_LOCAL_SIZE")))
    return seat;
  seat.placed = true;
  if (*local_rank == seat.local_rank &&
      seat.local_size.value_or(local_size.value_or(1)) == local_size)
    return seat;
  seat.launcher = "locus";
  seat.rank = number_if_any(environment, "LOCUS_RANK").value_or(*local_rank);
  seat.size = number_if_any(environment, "LOCUS_SIZE");
  seat.local_rank = *local_rank;
  seat.local_size = local_size;
  return seat;
}

std::optional<RankSeat> seat_of_process(unsigned pid) {
  const auto environment = read_start_environment(pid);
  return environment ? seat_of_started(*environment, {}) : std::nullopt;
}

std::vector<RankProcess> ranks_of_launcher(unsigned pid) {
  ProcessFamilies processes;
  if (!processes.all().contains(pid)) {
    throw BadInput{
        fmt::format("no process {} is running that this user can see; `ps` lists them", pid)};
  }
  std::set<unsigned> members = processes.family_of(pid);
  for (const unsigned member : processes.family_of(pid)) {
    if (processes.all().at(member).name == "srun") members.merge(tasks_of_srun(processes, member));
  }
  std::vector<RankProcess> ranks = processes.ranks_among(members);
  if (!ranks.empty()) return ranks;
  if (std::ranges::none_of(
          members, [&](unsigned each) { return processes.environment_of(each).has_value(); }))
    throw BadInput{fmt::format("process {} is another user's; run as that user or root", pid)};
  throw BadInput{fmt::format(
      "process {} ({}) has no ranks on this node; name the launcher or its daemon on a node "
      "where they run (under Flux, the job's flux-shell), or name the ranks with --pid",
      pid, quote(processes.all().at(pid).name))};
}

std::vector<RankProcess> ranks_of_slurm_job(std::string_view job, const Environment& callers) {
  constexpr std::string_view flux_hint =
      "for a Flux job, give --launcher-pid the id of its flux-shell (`pgrep -a flux-shell`)";
  if (!is_slurm_job_id(job)) {
    throw BadInput{fmt::format("{} is no Slurm job id, such as 1234, 1234.0 or 1234_7; {}",
                               quote(job), flux_hint)};
  }
  ProcessFamilies processes;
  std::set<unsigned> members;
  for (const unsigned pid : std::views::keys(processes.all())) {
    const auto& environment = processes.environment_of(pid);
    if (environment && is_in_slurm_job(*environment, job)) members.insert(pid);
  }
  std::vector<RankProcess> ranks = processes.ranks_among(members);
  // Several slurmd can share one machine, and several copies of this command one node.
  const std::string_view here = callers.get("SLURMD_NODENAME").value_or("");
  std::erase_if(ranks, [&](const RankProcess& rank) {
    const bool is_elsewhere = srun_launcher.has_started(callers) && !here.empty() &&
                              !rank.seat.host.empty() && rank.seat.host != here;
    return is_elsewhere || program_of(rank.pid) == program_of(getpid());
  });
  if (!ranks.empty()) return ranks;
  throw BadInput{fmt::format(
      "Slurm job {0} has no ranks on this node that this user can see; `squeue -j {0}` names its "
      "nodes and its user{1}",
      job, callers.get("FLUX_URI") ? fmt::format("; {}", flux_hint) : "")};
}

}  // namespace locus
