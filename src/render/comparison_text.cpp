// A comparison as a table, and as JSON.
#include <algorithm>

#include <fmt/format.h>

#include "markup/json_writer.hpp"
#include "render/comparison.hpp"
#include "render/table.hpp"

namespace locus {
namespace {

std::string spell_ratio(double ratio) {
  return ratio >= 0.01 && ratio < 1000 ? fmt::format("{:.3f}", ratio)
                                       : fmt::format("{:.2g}", ratio);
}

std::optional<double> median_figure(const Variant& variant) {
  if (variant.failure || variant.figures.empty()) return std::nullopt;
  return median_of(variant.figures);
}

Row variant_row(const Comparison& comparison, const Variant& variant, bool is_baseline) {
  std::string median;
  if (const auto figure = median_figure(variant))
    median = comparison.metric ? fmt::format("{:.6g}", *figure) : fmt::format("{:.3f} s", *figure);
  return {variant.name,
          std::to_string(variant.figures.size()),
          median,
          ratio_text(variant),
          is_baseline ? "" : interval_text(variant),
          is_baseline ? "baseline" : std::string{variant.verdict()}};
}

std::string failure_text(const Variant& variant) {
  if (!variant.failure) return {};
  const std::vector<std::string>& output = variant.failure->output;
  return fmt::format(
      "\nWith {}, the command {}.{}\n{}", quote(variant.name), printable(variant.failure->cause),
      output.empty() ? "" : " Its last lines:", join(output, "", [](const std::string& line) {
        return fmt::format("  | {}\n", printable(line));
      }));
}

std::string winner_text(const Comparison& comparison) {
  if (!comparison.baseline) return "No variant has a result.\n";
  if (comparison.has_missed_locus) return "No winner: the command never reached locus.\n";
  if (comparison.lacks_figure_of_defaults())
    return "No winner: the defaults have run, but their metric could not be read.\n";
  if (!comparison.winner) {
    const bool is_unclear = std::ranges::any_of(
        comparison.variants, [](const Variant& variant) { return variant.verdict() == "unclear"; });
    return fmt::format("No variant is shown to be faster than {}.{}\n",
                       quote(comparison.variants.at(*comparison.baseline).name),
                       is_unclear ? " More --runs may settle what is unclear." : "");
  }
  if (comparison.winner == Comparison::defaults)
    return "The defaults win, and need no line in a configuration file.\n";
  const Variant& winner = comparison.variants.at(*comparison.winner);
  return fmt::format("# {} wins. For the top of ~/.config/locus/config.toml:\n{}",
                     quote(winner.name), config_lines(winner));
}

void write_variant(JsonWriter& json, const Variant& variant) {
  json.begin_object().member("name", variant.name).member("flags", variant.flags);
  json.member("figures", variant.figures).member("median", median_figure(variant));
  const std::optional<Speedup>& speedup = variant.speedup;
  json.member("ratio", speedup ? std::optional{speedup->ratio} : std::nullopt).key("interval");
  speedup && speedup->interval
      ? json.array(std::array{speedup->interval->low, speedup->interval->high})
      : json.null();
  json.member("verdict", variant.verdict());
  if (variant.failure)
    json.member("failure", variant.failure->cause).member("output", variant.failure->output);
  json.end_object();
}

}  // namespace

std::string ratio_text(const Variant& variant) {
  return variant.speedup ? spell_ratio(variant.speedup->ratio) : "";
}

std::string interval_text(const Variant& variant) {
  if (!variant.speedup || !variant.speedup->interval) return {};
  const Interval& interval = *variant.speedup->interval;
  return fmt::format("{} to {}", spell_ratio(interval.low), spell_ratio(interval.high));
}

std::string comparison_caption(const Comparison& comparison) {
  std::string text =
      comparison.metric
          ? fmt::format("The figure is {}, and {} is better.", quote(*comparison.metric),
                        comparison.better == Better::lower ? "lower" : "higher")
          : "The figure is wall time.";
  if (comparison.baseline) {
    text += fmt::format(" A ratio above 1 is faster than {}.",
                        quote(comparison.variants.at(*comparison.baseline).name));
  }
  return comparison.is_complete ? text : text + " The runs were interrupted.";
}

std::string comparison_text(const Comparison& comparison, std::size_t width) {
  std::vector<Row> rows{{"VARIANT", "RUNS", "MEDIAN", "RATIO", "95% INTERVAL", "VERDICT"}};
  for (const Variant& variant : comparison.variants)
    rows.push_back(variant_row(comparison, variant, comparison.baseline == rows.size() - 1));
  return fmt::format("{}\n{}{}\n{}", wrap("", "", comparison_caption(comparison), width),
                     to_table(rows, {.width = width}), join(comparison.variants, "", failure_text),
                     winner_text(comparison));
}

std::string comparison_json(const Comparison& comparison) {
  JsonWriter json;
  json.begin_object().member("command", comparison.command).member("metric", comparison.metric);
  json.member("better", comparison.better == Better::lower ? "lower" : "higher");
  json.member("runs", comparison.runs).member("complete", comparison.is_complete);
  json.key("variants").begin_array();
  for (const Variant& variant : comparison.variants) write_variant(json, variant);
  json.end_array().member("baseline", comparison.baseline).member("winner", comparison.winner);
  json.member("config",
              comparison.winner ? config_lines(comparison.variants.at(*comparison.winner)) : "");
  json.key("warnings").array(comparison.warnings, [](const Warning& warning) -> std::string_view {
    return warning;
  });
  json.key("warning_ids").array(comparison.warnings, &Warning::id);
  return json.end_object().finish();
}

}  // namespace locus
