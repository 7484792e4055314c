#include "check/report.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "check/check.hpp"
#include "core/text.hpp"
#include "markup/json_writer.hpp"
#include "render/table.hpp"

namespace locus::check {
namespace {

void settle(std::vector<Remark>& remarks, const std::set<std::string>& ignored) {
  std::set<std::tuple<const Rule*, std::string, std::string>> seen;
  std::erase_if(remarks, [&](const Remark& remark) {
    return ignored.contains(std::string{remark.rule->id}) ||
           !seen.emplace(remark.rule, remark.host, remark.text).second;
  });
  for (Remark& remark : remarks) {
    std::ranges::sort(remark.devices, natural_less);
    remark.devices.erase(std::ranges::unique(remark.devices).begin(), remark.devices.end());
  }
  const std::vector<std::string> ids = rule_ids();
  std::ranges::stable_sort(
      remarks, {}, [&](const Remark& remark) { return std::ranges::find(ids, remark.rule->id); });
}

/// Findings of one kind share their effect and remedy.
std::string findings_text(const std::vector<Remark>& findings, std::size_t width) {
  std::string text;
  for (auto first = findings.begin(); first != findings.end();) {
    const Rule& rule = *first->rule;
    text += fmt::format("{} ({})\n", rule.id, to_string(rule.severity));
    for (; first != findings.end() && first->rule == &rule; ++first) {
      text += wrap("  - ", "    ", first->text, width);
    }
    text += wrap("  Effect: ", "    ", rule.effect, width);
    text += wrap("  Remedy: ", "    ", rule.remedy, width) + "\n";
  }
  return text;
}

/// Each reason once, after all that it stands in the way of.
std::string gaps_text(const std::vector<Remark>& gaps, std::size_t width) {
  std::map<std::string_view, std::vector<std::string_view>> ids;
  for (const Remark& gap : gaps) ids[gap.text].push_back(gap.rule->id);
  std::string text = "Not checked:\n";
  for (const Remark& gap : gaps) {
    const auto entry = ids.extract(gap.text);
    if (entry) text += wrap("  - ", "    ", join(entry.mapped(), ", ") + ": " + gap.text, width);
  }
  return text;
}

}  // namespace

std::vector<const Rule*> all_rules() {
  std::vector<const Rule*> rules;
  for (const Family* family : all_families)
    rules.insert(rules.end(), family->rules.begin(), family->rules.end());
  return rules;
}

std::vector<std::string> rule_ids() {
  std::vector<std::string> ids;
  for (const Rule* rule : all_rules()) ids.emplace_back(rule->id);
  return ids;
}

Report diagnose(const Subject& subject, const std::set<std::string>& ignored) {
  Report report;
  for (const Family* family : all_families) family->run(subject, report);
  settle(report.findings, ignored);
  settle(report.not_checked, ignored);
  return report;
}

std::string report_text(const Report& report, std::string_view host, std::size_t width) {
  std::string text = findings_text(report.findings, width);
  if (!text.empty() && !host.empty()) text = fmt::format("On {}:\n\n{}", printable(host), text);
  const std::string verdict =
      report.findings.empty() ? "No findings" : count_of(report.findings.size(), "finding");
  if (report.not_checked.empty()) return text + verdict + ".\n";
  text += gaps_text(report.not_checked, width);
  return text + fmt::format("\n{}; {} not checked.\n", verdict, report.not_checked.size());
}

void write_report_members(JsonWriter& json, const Report& report, std::string_view host) {
  json.member("format_version", 1).member("host", host);
  json.key("findings").begin_array();
  for (const Remark& finding : report.findings) {
    const Rule& rule = *finding.rule;
    json.begin_object().member("id", rule.id).member("severity", to_string(rule.severity));
    json.member("host", finding.host.empty() ? host : finding.host);
    json.member("devices", finding.devices).member("evidence", finding.text);
    json.member("effect", rule.effect).member("remedy", rule.remedy).end_object();
  }
  json.end_array().key("not_checked").begin_array();
  for (const Remark& gap : report.not_checked) {
    json.begin_object().member("id", gap.rule->id).member("reason", gap.text).end_object();
  }
  json.end_array();
}

std::string report_json(const Report& report, std::string_view host) {
  JsonWriter json;
  write_report_members(json.begin_object(), report, host);
  return json.end_object().finish();
}

}  // namespace locus::check
