// Findings, and the forms in which they are printed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "markup/json_writer.hpp"

namespace locus::check {

enum class Severity : std::uint8_t {
  warning,  ///< jobs run slower than they could, or the setup may be by design
  error,    ///< a part is broken, or a job will fail
};

inline std::string_view to_string(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

struct Rule {
  std::string_view id;
  Severity severity;
  std::string_view cause;  ///< when it is found, and what only looks so
  std::string_view effect;
  std::string_view remedy;
};

using DeviceNames = std::vector<std::string>;

struct Remark {
  const Rule* rule;
  std::string text;
  DeviceNames devices;
  std::string host;  ///< only in a report on several nodes
};

struct Report {
  std::vector<Remark> findings;     ///< each with its evidence
  std::vector<Remark> not_checked;  ///< each with the reason

  void find(const Rule& rule, std::string evidence, DeviceNames devices = {}) {
    findings.push_back({&rule, std::move(evidence), std::move(devices)});
  }
  void skip(const Rule& rule, std::string reason) {
    not_checked.push_back({&rule, std::move(reason)});
  }
};

std::string report_text(const Report& report, std::string_view host, std::size_t width);
std::string report_json(const Report& report, std::string_view host);

/// The members of report_json's object, for a document that has more.
void write_report_members(JsonWriter& json, const Report& report, std::string_view host);

/// Prometheus's text format. Each of the `rules` has a count, so that a series outlasts its fault.
std::string report_metrics(const Report& report, const std::vector<const Rule*>& rules);

}  // namespace locus::check
