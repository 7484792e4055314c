// `locus check`: finds what slows a node, a job or running processes.
#include "check/check.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "cli/fleet_sources.hpp"
#include "cli/job_ranks.hpp"
#include "locus/core/error.hpp"

namespace locus::cli {
namespace {

struct CheckOptions {
  std::string format;
  std::string fail_on = "warning";
  std::optional<std::string> output;
  Source source;
  RunningJob running;
  std::optional<std::string> expected;
  std::vector<std::string> fleet;
};

CheckOptions parse_check_options(Arguments& arguments, const Environment& environment) {
  CheckOptions options;
  arguments.choice("--format", {"text", "json", "prometheus", "html"}, options.format,
                   "The form of the output (default: text); html is for --fleet");
  add_output_flag(arguments, options.output);
  arguments.choice("--fail-on", {"warning", "error", "never"}, options.fail_on,
                   "The least severity that makes the status 1 (default: warning)");
  arguments.text("--expect", "FILE", options.expected,
                 "Compare with a known-good node: a snapshot, or any other source");
  arguments.list(
      "--fleet", "SOURCE", [&](const std::string& given) { options.fleet.push_back(given); },
      "Compare these nodes with each other: snapshots, or folders of them");
  options.running.add_flags(arguments);
  std::vector<std::string> ids = check::rule_ids();
  ids.emplace_back(check::fleet::unlike_peers.id);
  ids.emplace_back(check::fleet::source_unreadable.id);
  arguments.may_ignore(std::move(ids));
  add_source_flags(arguments, environment, options.source);
  arguments.footer("The exit status is 0 without findings, 1 with findings, and 2 for bad input.");
  arguments.parse();
  for (const char* flag :
       {"--from", "--override", "--expect", "--pid", "--launcher-pid", "--job"}) {
    if (!options.fleet.empty() && arguments.was_given(flag))
      throw BadInput{fmt::format("{} has no effect beside --fleet; leave it out", flag)};
  }
  if (options.fleet.empty() && options.format == "html")
    throw BadInput{"only --fleet is shown as HTML; `locus show --format html` draws one node"};
  take_defaults(arguments, options.source);
  if (options.expected == "-" && options.source.from == "-") {
    throw BadInput{"--from and --expect cannot both read standard input; name a file"};
  }
  return options;
}

bool fails(const check::Report& report, std::string_view fail_on) {
  return fail_on != "never" && std::ranges::any_of(report.findings, [&](const check::Remark& each) {
           return fail_on == "warning" || each.rule->severity == check::Severity::error;
         });
}

std::string metrics_of(const check::Report& report, std::vector<const check::Rule*> rules,
                       Arguments& arguments) {
  std::erase_if(rules, [&](const check::Rule* rule) {
    return arguments.warning_filter().ignored.contains(std::string{rule->id});
  });
  return check::report_metrics(report, rules);
}

std::string render(const check::Report& report, std::string_view host, std::string_view format,
                   Arguments& arguments, const Environment& environment) {
  if (format == "json") return check::report_json(report, host);
  if (format == "prometheus") return metrics_of(report, check::all_rules(), arguments);
  return check::report_text(report, host, output_width(environment));
}

int check_fleet(const CheckOptions& options, Arguments& arguments, const Environment& environment) {
  const check::fleet::Survey survey = survey_fleet(options.fleet, options.output, arguments);
  const auto rendered = [&] {
    if (options.format == "json") return survey_json(survey);
    if (options.format == "html") return survey_html(survey);
    if (options.format == "text") return survey_text(survey, output_width(environment));
    return metrics_of(survey.report, check::fleet::rules(), arguments);
  };
  print_to(options.output, rendered());
  return fails(survey.report, options.fail_on) ? 1 : 0;
}

}  // namespace

int check_command(Arguments& arguments, const Environment& environment) {
  const CheckOptions options = parse_check_options(arguments, environment);
  if (!options.fleet.empty()) return check_fleet(options, arguments, environment);
  const check::Node node = examine(options.source);

  const LibrarySettings settings = read_library_settings(environment);
  check::Subject subject{
      .node = node, .environment = settings.environment, .setting_files = settings.files};
  if (options.running.is_named()) {
    subject.processes = options.running.find(environment).processes;
  } else if (!options.source.from) {
    subject.other_ranks = cpus_of_earlier_ranks(environment, node.topology.allowed_cpus());
  }
  if (options.expected)
    subject.expected = examine({.from = options.expected, .environment = environment});
  const check::Report report = check::diagnose(subject, arguments.warning_filter().ignored);

  std::string_view host = node.topology.hostname();
  if (!options.source.from) host = environment.get("SLURMD_NODENAME").value_or(host);
  print_to(options.output, render(report, host, options.format, arguments, environment));
  arguments.warn(node.topology.facts().warnings);
  if (options.running.is_named() && options.source.from)
    arguments.warn({warning_of(
        "other-machine",
        "the processes are this machine's, so they are judged rightly only if --from is too")});
  return fails(report, options.fail_on) ? 1 : 0;
}

}  // namespace locus::cli
