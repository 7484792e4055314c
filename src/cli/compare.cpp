// `locus compare`: runs a job unbound and placed, and says which is faster.
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/console.hpp"
#include "compare/rounds.hpp"
#include "launch/program.hpp"
#include "render/comparison.hpp"
#include "supervise/guard.hpp"

namespace locus::cli {
namespace {

struct ComparisonOutputs {
  std::string format;
  std::optional<std::string> file;
  std::optional<std::string> plot;

  /// A mistyped folder must show before the runs, which may take hours.
  void require_writable() const {
    for (const auto& named : {file, plot}) {
      if (!named || *named == "-") continue;
      std::error_code absent;
      const std::filesystem::path path = std::filesystem::absolute(*named, absent);
      const auto decides = std::filesystem::exists(path, absent) ? path : path.parent_path();
      if (std::filesystem::is_directory(path, absent) || access(decides.c_str(), W_OK) != 0)
        throw BadInput{fmt::format("cannot write {}; name another file", quote(*named))};
    }
    if (const std::string ending = format_ending_of(plot.value_or(""));
        !ending.empty() && ending != ".svg")
      throw BadInput{
          fmt::format("--plot writes SVG, not {}; give a name that ends in .svg", ending)};
    if (plot && plot == file.value_or("-"))
      throw BadInput{"--plot needs a file of its own; for the plot alone, pass --format svg"};
  }

  void write(const Comparison& comparison, std::size_t width) const {
    const std::string table = comparison_text(comparison, width);
    if (file && *file != "-" && !is_same_file(*file, STDOUT_FILENO)) print(table);
    if (format == "text") print_to(file, table);
    if (format == "json") print_to(file, comparison_json(comparison));
    if (format == "svg") print_to(file, comparison_svg(comparison));
    if (plot) print_to(plot, comparison_svg(comparison));
  }
};

}  // namespace

int compare_command(Arguments& arguments, const Environment& environment) {
  constexpr unsigned usual_runs = 10;
  constexpr unsigned most_runs = 10'000;
  Comparison comparison;
  RoundSettings settings{.environment = environment};
  ComparisonOutputs outputs;
  std::optional<unsigned> runs;
  std::vector<std::string> tried;
  std::optional<Metric> metric;
  arguments.number("--runs", runs, 1, most_runs, "Runs of each variant (default: 10)");
  arguments.values(
      "--try", "FLAGS", [&](const std::string& flags) { tried.push_back(flags); },
      "One more variant, such as '--pin-threads'; may be repeated");
  arguments.value(
      "--metric", "REGEX",
      [&](const std::string& pattern) {
        settings.metric = &metric.emplace(pattern);
        comparison.metric = pattern;
      },
      "In place of wall time, the number that its first parentheses\nmatch last in the output");
  arguments.choice(
      "--better", {"lower", "higher"},
      [&](std::size_t chosen) { comparison.better = static_cast<Better>(chosen); },
      "Which values of the metric are better (default: lower)");
  arguments.value(
      "--timeout", "SECONDS",
      [&](const std::string& text) { settings.timeout = read_amount(text, "seconds"); },
      "A longer run has hung (default: 10 times the slowest good\nrun); 0 for no limit");
  arguments.choice("--format", {"text", "json", "svg"}, outputs.format,
                   "The form of the output (default: text)");
  add_output_flag(arguments, outputs.file);
  arguments.text("--plot", "FILE", outputs.plot, "Write the plot there too, as SVG");
  comparison.command = arguments.parse_with_command();
  if (comparison.better == Better::higher && !metric)
    throw BadInput{"--better is for --metric; a lower wall time is always better"};
  outputs.require_writable();
  comparison.runs = runs.value_or(usual_runs);
  comparison.variants = variants_for(tried, environment);
  Source source{.environment = environment};
  take_defaults(arguments, source);
  settings.warnings = arguments.warning_filter();

  const auto work = [&](Supervisor& supervisor) {
    int signal = 0;
    try {
      signal = run_rounds(supervisor, settings, comparison);
    } catch (const CannotExecute& error) {
      supervisor.report(error.what());
      return error.status();
    }
    judge(comparison);
    outputs.write(comparison, output_width(environment));
    if (signal != 0) return status_for_signal(signal);
    return comparison.baseline ? 0 : 1;
  };
  return run_guarded(work, report);
}

}  // namespace locus::cli
