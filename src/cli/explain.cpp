// `locus explain`: what the id of a warning or finding means, and what to do about it.
#include <algorithm>

#include <fmt/format.h>

#include "check/fleet/fleet.hpp"
#include "check/job_verdict.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "markup/json_writer.hpp"
#include "options/request_words.hpp"
#include "render/table.hpp"

namespace locus::cli {
namespace {

struct Explanations {
  std::vector<WarningKind> warnings{warning_kinds.begin(), warning_kinds.end()};
  std::vector<const check::Rule*> findings = check::all_rules();

  Explanations() {
    for (const auto& more : {check::rules_for_jobs(), check::fleet::rules()}) {
      for (const check::Rule* rule : more) {
        if (std::ranges::count(findings, rule) == 0) findings.push_back(rule);
      }
    }
  }

  /// A warning and a finding may have the same id. Throws BadInput.
  void keep_only(std::string_view typed) {
    std::set<std::string> known;
    for (const WarningKind& kind : warnings) known.emplace(kind.id);
    for (const check::Rule* rule : findings) known.emplace(rule->id);
    const std::vector<std::string> ids{known.begin(), known.end()};
    // A warning shows its id in brackets.
    if (typed.starts_with('[') && typed.ends_with(']')) typed = typed.substr(1, typed.size() - 2);
    const std::string id = read_id(typed, ids);
    std::erase_if(warnings, [&](const WarningKind& kind) { return kind.id != id; });
    std::erase_if(findings, [&](const check::Rule* rule) { return rule->id != id; });
  }

  std::string text(std::size_t width) const {
    const auto part = [&](std::string_view title, std::string_view words) {
      return wrap(fmt::format("  {}: ", title), "    ", words, width);
    };
    std::vector<std::string> entries;
    entries.reserve(warnings.size() + findings.size());
    for (const WarningKind& kind : warnings) {
      entries.push_back(fmt::format("{}, as a warning\n{}{}", kind.id, part("Cause", kind.cause),
                                    part("Remedy", kind.remedy)));
    }
    for (const check::Rule* rule : findings) {
      entries.push_back(fmt::format("{}, as a finding ({})\n{}{}{}", rule->id,
                                    to_string(rule->severity), part("Cause", rule->cause),
                                    part("Effect", rule->effect), part("Remedy", rule->remedy)));
    }
    return join(entries, "\n");
  }

  std::string json() const {
    JsonWriter json;
    json.begin_object().key("warnings").begin_array();
    for (const WarningKind& kind : warnings) {
      json.begin_object().member("id", kind.id).member("cause", kind.cause);
      json.member("remedy", kind.remedy).end_object();
    }
    json.end_array().key("findings").begin_array();
    for (const check::Rule* rule : findings) {
      json.begin_object().member("id", rule->id).member("severity", to_string(rule->severity));
      json.member("cause", rule->cause).member("effect", rule->effect);
      json.member("remedy", rule->remedy).end_object();
    }
    return json.end_array().end_object().finish();
  }
};

}  // namespace

int explain_command(Arguments& arguments, const Environment& environment) {
  std::string format;
  Explanations explanations;
  arguments.value(
      "ID", "", [&](const std::string& id) { explanations.keep_only(id); },
      "Such as cores-idle or port-down (default: all)");
  arguments.choice("--format", {"text", "json"}, format, "The form of the output (default: text)");
  arguments.parse();
  print(format == "json" ? explanations.json() : explanations.text(output_width(environment)));
  return 0;
}

}  // namespace locus::cli
