// Findings in Prometheus's text format, for node_exporter's textfile collector.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/report.hpp"
#include "core/text.hpp"

namespace locus::check {
namespace {

/// The format has no escapes but these and that of a line's end. One byte that is not UTF-8 makes a
/// parser refuse the whole file, and hosts and devices have names in ASCII.
std::string label_value(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : printable(text)) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(character) < 0x80 ? character : '?';
  }
  return quoted + '"';
}

std::string labels_of(const Rule& rule) {
  return fmt::format(R"(id="{}",severity="{}")", rule.id, to_string(rule.severity));
}

std::string gauge(std::string_view name, std::string_view help,
                  const std::vector<std::pair<std::string, std::size_t>>& samples) {
  std::string text = fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
  for (const auto& [labels, value] : samples) {
    text += fmt::format("{}{{{}}} {}\n", name, labels, value);
  }
  return text;
}

}  // namespace

std::string report_metrics(const Report& report, const std::vector<const Rule*>& rules) {
  std::vector<std::pair<std::string, std::size_t>> counts;
  std::vector<std::pair<std::string, std::size_t>> gaps;
  for (const Rule* rule : rules) {
    counts.emplace_back(labels_of(*rule), std::ranges::count(report.findings, rule, &Remark::rule));
    if (std::ranges::count(report.not_checked, rule, &Remark::rule) != 0)
      gaps.emplace_back(labels_of(*rule), 1);
  }
  // One repeated series makes node_exporter drop the metric.
  std::set<std::string> seen;
  std::vector<std::pair<std::string, std::size_t>> places;
  for (const Remark& finding : report.findings) {
    const std::string host = finding.host.empty() ? "" : ",host=" + label_value(finding.host);
    for (const std::string& device : finding.devices.empty() ? DeviceNames{""} : finding.devices) {
      std::string labels =
          fmt::format("{}{},device={}", labels_of(*finding.rule), host, label_value(device));
      if (seen.insert(labels).second) places.emplace_back(std::move(labels), 1);
    }
  }
  return gauge("locus_check_findings", "The number of findings of each kind.", counts) +
         gauge("locus_check_finding", "Where a finding is.", places) +
         gauge("locus_check_not_checked", "A rule that could not be applied in full.", gaps);
}

}  // namespace locus::check
