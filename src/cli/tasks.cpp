// `locus tasks`: runs or simulates a file of tasks.
#include <cctype>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "formats/hostfile.hpp"
#include "locus/cluster/switch_order.hpp"
#include "os/input.hpp"
#include "rank/launch_topology.hpp"
#include "rank/memory_policy.hpp"
#include "rank/mps.hpp"
#include "tasks/shared_node.hpp"
#include "tasks/task_run.hpp"
#include "tasks/task_tally.hpp"
#include "tasks/task_worker.hpp"

namespace locus::cli {
namespace {

struct TasksFlags {
  std::optional<std::string> file;
  bool simulate = false;
  std::optional<unsigned> nodes;
  std::optional<std::string> site_map;
  std::optional<std::string> fabric;
  bool is_worker = false;
  Source source;
  PlanRequest request;
  bool memory_policy_given = false;
  SiteChoices site;
  Task defaults;
  TaskRun run;
};

void add_amount_flag(Arguments& arguments, const std::string& name, const std::string& unit,
                     std::function<void(double)> take, const std::string& help) {
  const auto read = [take = std::move(take), unit](const std::string& text) {
    take(read_amount(text, unit));
  };
  std::string placeholder = unit;
  for (char& letter : placeholder) letter = static_cast<char>(std::toupper(letter));
  arguments.value(name, placeholder, read, help);
}

void add_task_default_flags(Arguments& arguments, Task& task) {
  const auto take_gpus = [&task](double gpus) {
    if (gpus > limits::devices || (gpus > 1 && gpus != std::floor(gpus))) {
      throw BadInput{
          fmt::format("give a fraction of one GPU, or a whole number up to {}", limits::devices)};
    }
    task.request.gpus_per_rank = gpus;
  };
  add_amount_flag(arguments, "--gpus-per-rank", "GPUs", take_gpus,
                  "GPUs; a fraction shares one (default: 0)");
  add_amount_flag(
      arguments, "--mem-per-rank", "MiB",
      [&task](double mib) {
        task.request.mib_per_rank = static_cast<std::uint64_t>(std::ceil(mib));
      },
      "Memory to book (default: 0)");
  add_amount_flag(
      arguments, "--timeout", "seconds",
      [&task](double seconds) {
        task.timeout = seconds > 0 ? std::optional{seconds} : std::nullopt;
      },
      "The limit for each attempt (default: none)");
  add_amount_flag(
      arguments, "--duration", "seconds", [&task](double seconds) { task.duration = seconds; },
      "How long it is expected to take");
}

void add_task_node_flags(Arguments& arguments, TasksFlags& flags) {
  arguments.group("Nodes");
  arguments.text("--site-map", "FILE", flags.site_map, "A site's domains, and what it blocks");
  arguments.text("--fabric", "FILE", flags.fabric,
                 "Keep a task under one switch, by a file that `locus fabric` reads");
  const auto take_hosts = [&flags](const std::string& text) {
    for (HostEntry& host : parse_host_list(text)) {
      if (host.slots) throw BadInput{"tasks fill each host; name it once, without a count"};
      flags.site.hosts.push_back(std::move(host.name));
    }
  };
  arguments.value("--hosts", "HOSTLIST", take_hosts,
                  "Such as n[01-16] (default: the allocation's, else this one)");
  std::vector<const Launcher*> starters;
  std::ranges::copy_if(all_launchers, std::back_inserter(starters),
                       [](const Launcher* launcher) { return launcher->starter.flags != nullptr; });
  arguments.choice(
      "--launcher", names_of(starters),
      [&flags, starters](std::size_t index) { flags.site.launcher = starters.at(index); },
      "What starts MPI tasks, and each node's worker (default: the site's)");
  arguments.flag("--worker", flags.is_worker, "Be such a worker; only `locus tasks` passes this");
}

void parse_tasks_flags(Arguments& arguments, const Environment& environment, TasksFlags& flags) {
  std::string format;
  arguments.text("FILE", "", flags.file, "JSON Lines or a shell command a line; - for stdin");
  arguments.choice("--format", {"text", "json"}, format, "json streams a line for each task");
  arguments.group("Running");
  arguments.text("--journal", "FILE", flags.run.journal,
                 "Record results here, and leave out the tasks that it has as finished");
  arguments.flag("--retry-failed", flags.run.retry_failed, "Run the journal's failed tasks again");
  arguments.text("--output-dir", "DIR", flags.run.output_folder,
                 "Write each task's output to NAME.out and NAME.err there");
  arguments.group("Simulation");
  arguments.flag("--simulate", flags.simulate, "Run nothing, and say how long it would take");
  arguments.number("--nodes", flags.nodes, 1, limits::hosts, "Nodes to simulate (default: 1)");

  std::optional<unsigned> cores;
  std::optional<unsigned> retries;
  arguments.group("For tasks that do not say");
  arguments.number("--cores-per-rank", cores, 1, limits::cpus, "Cores (default: 1)");
  add_task_default_flags(arguments, flags.defaults);
  arguments.number("--retries", retries, 0, 1'000'000, "Attempts after the first (default: 0)");
  add_source_flags(arguments, environment, flags.source);
  add_task_node_flags(arguments, flags);
  add_placement_flags(arguments, flags.request, RequestOption::Scope::plans_and_tasks);
  arguments.parse();
  take_defaults(arguments, flags.source, &flags.request, RequestOption::Scope::plans_and_tasks);
  take_variant(arguments, environment, flags.request);
  flags.run.json = format == "json";
  flags.memory_policy_given = names_memory(arguments);
  flags.defaults.request.cores_per_rank = cores.value_or(1);
  flags.defaults.retries = retries.value_or(0);

  if (flags.is_worker) return;
  if (!flags.file) throw BadInput{"there are no tasks; name their file, or - for standard input"};
  if (flags.file == "-" &&
      (flags.source.from == "-" || flags.source.override_file == "-" || flags.site_map == "-"))
    throw BadInput{"standard input holds the tasks; give the other input as a file"};
  if (flags.simulate) arguments.refuse_groups({"Running"}, "--simulate");
  if (flags.nodes && !flags.simulate)
    throw BadInput{"--nodes is for --simulate; a run uses its allocation, or --hosts"};
  if (flags.nodes && !flags.site.hosts.empty())
    throw BadInput{"--nodes and --hosts exclude each other; give one"};
  if (flags.run.retry_failed && !flags.run.journal)
    throw BadInput{"--retry-failed needs a --journal; for further attempts, pass --retries"};
}

SiteMap site_map_of(const Topology& topology, const TasksFlags& flags) {
  if (!flags.site_map) return {};
  return parse_input(*flags.site_map, limits::topology_file_bytes,
                     [&](std::string_view text) { return parse_site_map(text, topology); });
}

TaskPool task_pool_of(const std::vector<NodeKind>& kinds, const TasksFlags& flags,
                      Arguments& arguments) {
  TaskPool pool{flags.request};
  for (const NodeKind& kind : kinds)
    arguments.warn(
        pool.add(kind.topology, kind.environment, kind.hosts, site_map_of(kind.topology, flags)));
  if (!flags.fabric) return pool;
  const Fabric fabric = load_fabric(*flags.fabric);
  SwitchOrder order{fabric};
  std::vector<std::uint64_t> switches;
  for (const std::string& host : pool.hosts()) switches.push_back(order.group_of(host));
  pool.allocator().set_switches(switches);
  arguments.warn(order.warnings());
  return pool;
}

int simulate_task_file(TaskInput& input, const TasksFlags& flags, Arguments& arguments,
                       const Environment& environment) {
  NodeKind kind{load_topology(flags.source), environment, flags.site.hosts};
  if (flags.nodes > 1) {
    for (unsigned node = 0; flags.nodes > node; ++node)
      kind.hosts.push_back(fmt::format("node{}", node));
  }
  if (kind.hosts.empty()) kind.hosts.push_back(kind.topology.hostname());
  TaskPool pool = task_pool_of({std::move(kind)}, flags, arguments);
  const bool json = flags.run.json;
  TaskTally tally;
  write_to(std::nullopt, [&](const TextSink& sink) {
    tally = simulate_tasks(input, pool, json, [&](const TaskResult& result) {
      if (json) sink(result_line(result));
      if (!json && result.status != TaskStatus::done) report(describe_failure(result));
    });
  });
  (json ? print_aside : print)(task_summary(tally, true));
  return tally.exit_status();
}

int run_task_file(TaskInput& input, TasksFlags& flags, Arguments& arguments,
                  const Environment& environment) {
  std::vector<std::string>& passed_on = flags.site.source_flags;
  if (flags.source.from) passed_on.insert(passed_on.end(), {"--from", *flags.source.from});
  if (flags.source.override_file && arguments.was_given("--override"))
    passed_on.insert(passed_on.end(), {"--override", *flags.source.override_file});
  const WarningFilter& filter = arguments.warning_filter();
  if (filter.quiet) passed_on.emplace_back("--quiet");
  for (const std::string& id : filter.ignored) passed_on.insert(passed_on.end(), {"--ignore", id});
  SiteLauncher site{flags.site, environment, ProcessTree::live(environment)};
  if (!flags.memory_policy_given && !site.has_other_nodes())
    defer_to_inherited_policy(flags.request.enforcement, environment);
  arguments.warn(warnings_if_one_of_many(
      environment, "each copy runs all tasks; start it once, without a launcher"));
  flags.run.environment = environment;
  flags.run.report = report;
  flags.run.warnings = filter;
  flags.run.summary = [has_journal = flags.run.journal.has_value()](const TaskTally& tally) {
    const bool can_retry = has_journal && tally.failed != 0;
    return task_summary(tally, false) +
           (can_retry ? "The journal says why tasks failed; --retry-failed runs them again.\n"
                      : "");
  };
  if (isatty(STDERR_FILENO) != 0 && environment.get("TERM") != "dumb")
    flags.run.progress = progress_bar;
  if (site.has_other_nodes()) {
    if (flags.request.mps && arguments.was_given("--mps"))
      throw BadInput{
          "--mps serves the tasks of one node; on several, start the daemons in the job script"};
    TaskPool pool = task_pool_of(site.survey(), flags, arguments);
    return run_tasks(input, pool, site, flags.run);
  }

  const Topology topology = LaunchTopology{flags.source}.confined();
  const SiteMap whole = site_map_of(topology, flags);
  Warnings warnings;
  SharedNode node{
      topology, flags.source, [&](const Taken& taken) {
        SiteMap map = whole;
        map.blocked_cpus |= taken.cpus;
        map.blocked_gpus.insert(map.blocked_gpus.end(), taken.gpus.begin(), taken.gpus.end());
        TaskPool pool{flags.request};
        append(warnings, pool.add(topology, environment, {topology.hostname()}, std::move(map)));
        return pool;
      }};
  TaskPool& pool = node.take(flags.run, warnings);
  flags.run.environment =
      flags.run.environment.with(join_mps(topology, flags.request, environment));
  arguments.warn(warnings);
  return run_tasks(input, pool, site, flags.run);
}

}  // namespace

int tasks_command(Arguments& arguments, const Environment& environment) {
  TasksFlags flags;
  parse_tasks_flags(arguments, environment, flags);
  if (flags.is_worker) return run_worker(flags.source, report);
  TaskInput input{flags.file.value_or("-"), flags.defaults};
  return flags.simulate ? simulate_task_file(input, flags, arguments, environment)
                        : run_task_file(input, flags, arguments, environment);
}

}  // namespace locus::cli
