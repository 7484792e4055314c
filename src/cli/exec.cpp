// `locus exec`: binds one rank of another launcher, and becomes the command.
#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "cli/job_ranks.hpp"
#include "core/text.hpp"
#include "launch/program.hpp"
#include "os/input.hpp"
#include "rank/bind_rank.hpp"
#include "tasks/task_folder.hpp"

namespace locus::cli {
namespace {

/// What the kernel and the GPU runtime's masks give the rank, now that it is bound.
std::string read_back(const BoundRank& bound, const Environment& environment, bool as_json) {
  const RankPlan& row = bound.plan.ranks.front();
  const Topology topology = bound.topology.value_or(Topology{NodeFacts{}});
  RankSeat seat = seat_of(bound.launched, environment);
  seat.launcher = bound.launched.launcher->name;
  seat.rank = row.rank;
  seat.local_rank = row.local_rank;
  seat.local_size = bound.launched.local_size;
  if (seat.host.empty()) seat.host = topology.hostname();
  RankReport rank = report_on_this_rank(topology, seat, environment);
  rank.nics = row.nics;
  if (as_json) return to_lines(rank);
  const auto or_none = [](const std::string& list) { return list.empty() ? "none" : list; };
  const NumaSet& nodes = rank.memory.nodes;
  return printable(fmt::format("rank {} on {} (local {} of {}, launcher {}): CPUs {}; memory "
                               "{}{}{}; GPUs {}; NICs {}",
                               row.rank, seat.host, row.local_rank, bound.launched.local_size,
                               seat.launcher, rank.cpus.to_list(), rank.memory.policy,
                               nodes.empty() ? "" : " on ", nodes.to_list(),
                               or_none(list_of(rank.gpus)), or_none(join(row.nics, ",")))) +
         "\n";
}

/// `locus exec -- torchrun ...` places only torchrun. Several copies on a node may be meant.
Warnings warnings_if_launcher(const std::vector<std::string>& command, const LaunchedRank& rank) {
  const auto program_is = [](std::string_view word, std::string_view names) {
    const std::string_view file = split(word, '/').back();
    return std::ranges::count(words(names), file.substr(0, file.find('.'))) != 0;
  };
  if (command.empty() || rank.local_size != 1 ||
      !program_is(command.front(), "srun mpirun mpiexec jsrun aprun torchrun deepspeed") ||
      std::ranges::any_of(command, [&](const auto& word) { return program_is(word, "locus"); }))
    return {};
  return {warning_of("launcher-inside",
                     "this places {} as one rank, and not the ranks that it starts; put `locus "
                     "exec --` directly before your program",
                     quote(command.front()))};
}

}  // namespace

int exec_command(Arguments& arguments, const Environment& environment) {
  std::optional<std::string> task_file;
  std::optional<std::string> survey_folder;
  bool wants_report = false;
  std::string format;
  RankRequest request;
  arguments.text("--plan", "FILE", request.plan_file, "Apply this rank's row of a saved plan");
  arguments.flag("--report", wants_report,
                 "Print what the rank really got: to stderr, or without a\ncommand to stdout");
  arguments.choice("--format", {"text", "json"}, format, "The form of the report (default: text)");
  add_tuning_flag(arguments, request.tuning_file);
  add_source_flags(arguments, environment, request.source);
  add_placement_flags(arguments, request.placement);
  arguments.group("Launcher (each is found out by default)");
  add_flags(arguments, launcher_options(request));
  arguments.group("Passed by `locus tasks`");
  arguments.text("--task", "FILE", task_file, "Become a rank of this placed task");
  arguments.text("--survey", "FOLDER", survey_folder,
                 "Write there what the job holds on this node");
  std::vector<std::string> command = arguments.parse_with_command(true);
  if (command.empty() && !wants_report && !task_file)
    throw BadInput{"no command is given; try `locus exec -- ./app`"};
  note_given_options(request,
                     [&](const std::string& name) { return arguments.was_given("--" + name); });
  if (request.plan_file) arguments.refuse_groups({"Placement", "Enforcement"}, "--plan");

  std::optional<PlacedTask> placed;
  if (task_file) {
    placed = parse_input(*task_file, limits::plan_file_bytes, unpack_task);
    request.task_plan = std::move(placed->plan);
  }
  BoundRank bound = place_this_rank(request);
  RankPlan& row = bound.plan.ranks.front();
  if (placed) {
    enter_task(placed->task, task_file.value_or(""), row);
    command = std::move(placed->task.command);
  }
  if (survey_folder && bound.topology)
    print_to(fmt::format("{}/{}", *survey_folder, row.rank),
             pack_node(*bound.topology, environment));
  arguments.warn(bound.plan.warnings);
  if (!placed) arguments.warn(warnings_if_launcher(command, bound.launched));

  const Environment changed = environment.with(row.env);
  if (wants_report) {
    const std::string text = read_back(bound, changed, format == "json");
    command.empty() ? print(text) : print_aside(text);
    if (command.empty() && format == "text" && row.rank == 0 && bound.launched.size > 1U &&
        !arguments.warning_filter().quiet)
      report("for one sorted table with a verdict, put `locus report --` before this launch line");
  }
  if (command.empty()) return 0;
  try {
    execute_in_place(std::move(command), changed);
  } catch (const CannotExecute& error) {
    report(error.what());
    return error.status();
  }
}

}  // namespace locus::cli
