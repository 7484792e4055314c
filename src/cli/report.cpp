// `locus report`: one table of where a job's ranks really are.
#include <filesystem>

#include <fmt/format.h>

#include "check/job_verdict.hpp"
#include "check/rank_survey.hpp"
#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "cli/job_ranks.hpp"
#include "discover/open_source.hpp"
#include "markup/source_text.hpp"
#include "os/input.hpp"
#include "os/memory_file.hpp"
#include "supervise/lone_command.hpp"

namespace locus::cli {
namespace {

constexpr std::size_t most_report_bytes = limits::plan_file_bytes;

struct ReportOptions {
  std::string format;
  std::optional<std::string> output;
  std::vector<std::string> inputs;
  bool all = false;
  bool probe = false;
  RunningJob running;
  Source source;
  std::vector<std::string> launch;
};

void parse_report_options(Arguments& arguments, const Environment& environment,
                          ReportOptions& options) {
  arguments.choice("--format", {"text", "json"}, options.format,
                   "The form of the output (default: text)");
  add_output_flag(arguments, options.output);
  arguments.flag("--all", options.all, "Give every rank, thread and finding a line of its own");
  arguments.list(
      "--input", "FILE", [&](const std::string& file) { options.inputs.push_back(file); },
      "Read the ranks' lines from a job's output (default: stdin)");
  arguments.flag("--probe", options.probe,
                 "Print only this rank's line, for another `locus report` to read");
  options.running.add_flags(arguments);
  arguments.may_ignore(check::job_rule_ids());
  add_source_flags(arguments, environment, options.source);
  arguments.footer(
      "The command is a launch line without its program, and locus adds a probe in its place:\n"
      "  locus report -- srun -n 8                  what the launcher does alone\n"
      "  locus report -- srun -n 8 locus exec --    what it does with locus\n"
      "The exit status is 0 without findings, 1 with findings, and 2 for bad input.");
  options.launch = arguments.parse_with_command(true);
  const bool launches = !options.launch.empty();
  const RunningJob& running = options.running;
  if (!options.inputs.empty() && (launches || options.probe || running.is_named()))
    throw BadInput{"--input reads lines that were saved; leave out the job"};
  if (launches &&
      (options.probe || running.launcher || !running.pids.empty() || options.source.from == "-")) {
    throw BadInput{
        "--probe, --pid, --launcher-pid and `--from -` are for this node alone; leave out the "
        "launch line"};
  }
}

Topology load_for_report(Arguments& arguments, Source source) {
  take_defaults(arguments, source);
  return load_topology(source, Detail::placement);
}

/// A source that stands for all nodes has one name for all of them.
RankSeat on_this_host(RankSeat seat) {
  if (seat.host.empty()) seat.host = kernels_host_name();
  return seat;
}

std::vector<RankReport> ranks_here(Arguments& arguments, const ReportOptions& options,
                                   const Environment& environment) {
  const Topology topology = load_for_report(arguments, options.source);
  if (!options.running.is_named()) {
    const LaunchedRank launched = identify_rank(environment, ProcessTree::live(environment));
    return {
        report_on_this_rank(topology, on_this_host(seat_of(launched, environment)), environment)};
  }
  const RunningJob::Found found = options.running.find(environment);
  std::vector<RankReport> ranks;
  ranks.reserve(found.processes.size());
  for (const RunningProcess& process : found.processes)
    ranks.push_back(
        check::survey_rank(topology, on_this_host(found.seats.at(process.pid)), process));
  return ranks;
}

std::vector<std::string> with_probe(const ReportOptions& options) {
  std::vector<std::string> command = options.launch;
  command.insert(command.end(),
                 {std::filesystem::read_symlink("/proc/self/exe").string(), "report", "--probe"});
  for (const auto& [flag, value] : {std::pair{"--from", options.source.from},
                                    {"--override", options.source.override_file},
                                    {"--job", options.running.slurm_job}}) {
    if (value) command.insert(command.end(), {flag, *value});
  }
  return command;
}

/// The flag with which srun, Flux, an mpirun or torchrun writes the ranks' output to files.
std::optional<std::string> redirecting_flag(const std::vector<std::string>& launch) {
  for (const std::string& word : launch) {
    for (const std::string_view start : words("-o --output -r --redirects")) {
      if (word.starts_with(start)) return word;
    }
  }
  return std::nullopt;
}

/// All else that the job prints goes to stderr.
RankLines launch_probes(const ReportOptions& options, const Environment& environment,
                        const WarningFilter& warnings, int& status) {
  const Descriptor output{checked(create_memory_file("report"), "keep the job's output")};
  // The ranks of `locus run` and torchrun write to it all at once.
  checked(fcntl(output.number(), F_SETFL, O_APPEND), "keep the job's output");
  status = run_lone_command({.command = with_probe(options),
                             .environment = environment,
                             .streams = {0, output.number(), 2}},
                            warnings, report, [] {});
  RankLines lines = read_rank_lines(
      read_input(fmt::format("/proc/self/fd/{}", output.number()), most_report_bytes),
      [](std::string_view line) { print_aside(fmt::format("{}\n", line)); });
  const std::string launcher = quote(options.launch.front());
  if (const auto flag = redirecting_flag(options.launch);
      lines.ranks.empty() && status == 0 && flag) {
    throw BadInput{fmt::format(
        "no rank has reported, perhaps because {} has redirected the ranks' output; leave it out, "
        "or read their files with `locus report --input FILE...`",
        quote(*flag))};
  }
  if (lines.ranks.empty()) {
    const bool is_torchrun = join(options.launch, " ").find("torch") != std::string::npos;
    throw BadInput{fmt::format(
        "{} ended with status {}, and no rank has reported; if no line above says why, give a "
        "launch line without its program, such as `locus report -- srun -n 8`{}",
        launcher, status, is_torchrun ? ", and give torchrun --no-python" : "")};
  }
  if (status != 0) report(fmt::format("{} ended with status {}", launcher, status));
  return lines;
}

/// One process may have printed twice: before and after it became the probe.
void keep_one_line_a_process(std::vector<RankReport>& ranks, bool is_one_launch) {
  std::map<std::tuple<std::string, unsigned, unsigned>, RankReport> last;
  std::map<std::pair<std::string, unsigned>, unsigned> pids;
  for (RankReport& rank : ranks) {
    const RankSeat seat = rank.seat;
    // Steps that run side by side number their ranks alike.
    if (pids.try_emplace({seat.host, seat.rank}, rank.pid).first->second != rank.pid &&
        !is_one_launch && rank.threads.empty()) {
      throw BadInput{fmt::format("rank {} on {} reports twice; give the output of one launch",
                                 seat.rank, quote(seat.host))};
    }
    const unsigned pid = rank.pid;
    last.insert_or_assign({seat.host, seat.rank, pid}, std::move(rank));
  }
  ranks.clear();
  for (auto& entry : last) ranks.push_back(std::move(entry.second));
}

/// Among several, a file may lack a rank's line: its rank then counts as missing.
RankLines saved_lines(const std::vector<std::string>& files) {
  const bool are_several = files.size() > 1;
  RankLines all;
  for (const std::string& file : files) {
    RankLines lines = parse_input(file, most_report_bytes, [&](std::string_view text) {
      if (!are_several || !trim(text).empty()) require_text(text, most_report_bytes);
      return read_rank_lines(text, [](std::string_view /*other*/) {});
    });
    for (const std::string& damage : lines.damage)
      all.damage.push_back(are_several ? fmt::format("{}: {}", quote(file), damage) : damage);
    std::ranges::move(lines.ranks, std::back_inserter(all.ranks));
    require_few_enough(all.ranks.size(), limits::ranks, "ranks");
  }
  const auto settled = [&] {
    if (all.ranks.empty()) {
      throw BadInput{all.damage.empty()
                         ? "the input has no rank's line; those come from `locus report --probe` "
                           "and `locus exec --report --format json`"
                         : all.damage.front()};
    }
    keep_one_line_a_process(all.ranks, false);
    return std::move(all);
  };
  return are_several ? settled() : naming_input(files.front(), settled);
}

}  // namespace

int report_command(Arguments& arguments, const Environment& environment) {
  ReportOptions options;
  parse_report_options(arguments, environment, options);
  if (options.probe) {
    print_to(options.output, join(ranks_here(arguments, options, environment), "", to_lines));
    return 0;
  }
  RankLines lines;
  int status = 0;
  if (!options.launch.empty()) {
    lines = launch_probes(options, environment, arguments.warning_filter(), status);
    keep_one_line_a_process(lines.ranks, true);
  } else if (options.running.is_named()) {
    lines.ranks = ranks_here(arguments, options, environment);
  } else if (options.inputs.empty() && isatty(STDIN_FILENO) != 0) {
    throw BadInput{"no job is given; try `locus report -- srun -n 8`, --launcher-pid or --job"};
  } else {
    lines = saved_lines(options.inputs.empty() ? std::vector<std::string>{"-"} : options.inputs);
  }
  // Running ranks may be those of one node, and some may have ended.
  const bool whole_job = lines.ranks.front().threads.empty();
  const check::JobVerdict verdict =
      check::judge_job(std::move(lines), whole_job, arguments.warning_filter().ignored);
  print_to(options.output,
           options.format == "json"
               ? check::verdict_json(verdict)
               : check::verdict_text(verdict, options.all, output_width(environment)));
  return verdict.findings.empty() && status == 0 ? 0 : 1;
}

}  // namespace locus::cli
