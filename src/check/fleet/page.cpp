// A fleet's survey as a web page. Names and values stand only in elements' text, never in an
// attribute or the script.

#include <algorithm>

#include <fmt/format.h>

#include "check/fleet/fleet.hpp"
#include "render/svg.hpp"

namespace locus::check::fleet {
namespace {

using svg::escape;

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>locus: fleet check</title>
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2530; --soft: #5a6675;
  --line: #d8dde4; --fine: #e6f1ea; --warning: #ffe2a3; --error: #b3261e; }
@media (prefers-color-scheme: dark) { :root { --page: #14181d; --card: #1e242b; --ink: #e6eaef;
  --soft: #9ba7b5; --line: #36404b; --fine: #22382c; --warning: #6b4e0b; } }
body { max-width: 76em; margin: 0 auto; padding: 1.5em; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7em; }
h2 { margin: 1.5em 0 .5em; font-size: 1.2em; }
h3 { margin: 0; font-size: 1.05em; }
p { margin: .3em 0 .6em; color: var(--soft); }
section { margin: .8em 0; padding: 1em 1.2em; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); }
input { width: 18em; max-width: 100%; margin-right: 1em; padding: .35em .6em; font: inherit; }
.nodes { display: flex; flex-wrap: wrap; gap: 3px; margin: 0; padding: 0; list-style: none; }
.nodes li, .tag { padding: 1px 6px; border-radius: 4px; background: var(--fine); color: var(--ink);
  font: 12px/1.6 ui-monospace, monospace; }
.nodes .warning, .tag.warning { background: var(--warning); font-weight: bold; }
.nodes .error, .tag.error { background: var(--error); color: #fff; font-weight: bold; }
.row { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 3fr); gap: 1em;
  align-items: start; padding: .5em 0; border-top: 1px solid var(--line); }
.row > ul:not(.nodes) { margin: 0; padding-left: 1.1em; }
.usual { padding-top: .5em; border-top: 1px solid var(--line); }
summary { margin-bottom: .4em; cursor: pointer; }
[hidden] { display: none !important; }
</style>
</head>
<body>
)";

constexpr std::string_view page_legend =
    R"(<p><input type="search" placeholder="Find a node" aria-label="Find a node">
<span class="tag">no finding</span> <span class="tag warning">warning</span>
<span class="tag error">error</span></p>
)";

constexpr std::string_view page_end = R"(<script>
document.querySelector("input").addEventListener("input", event => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const node of document.querySelectorAll(".nodes li"))
    node.hidden = !node.textContent.toLowerCase().includes(wanted);
  for (const part of document.querySelectorAll(".row, .usual, section")) {
    const nodes = part.querySelectorAll(".nodes li");
    part.hidden = nodes.length > 0 && [...nodes].every(node => node.hidden);
    if (wanted && part.matches("details")) part.open = true;
  }
});
</script>
</body>
</html>
)";

class FleetPage {
 public:
  explicit FleetPage(const Survey& survey) : survey_{survey} {
    for (const Remark& finding : survey.report.findings) {
      Severity& severity = worst_[finding.host];
      severity = std::max(severity, finding.rule->severity);
    }
  }

  std::string html() const {
    std::string page = fmt::format("{}<h1>{}</h1>\n{}", page_start, headline(survey_), page_legend);
    page += "<h2>Kinds of node</h2>\n";
    for (const Kind& kind : survey_.kinds) page += kind_section(kind);
    std::string findings;
    for (const Rule* rule : rules()) {
      if (rule != &unlike_peers) findings += rule_section(*rule);
    }
    if (!findings.empty()) page += "<h2>Faults</h2>\n" + findings;
    return page.append(gaps_section()).append(page_end);
  }

 private:
  std::string tiles(const std::vector<std::string>& hosts) const {
    const auto tile = [&](const std::string& host) {
      const auto found = worst_.find(host);
      return fmt::format(R"(<li class="{}">{}</li>)",
                         found == worst_.end() ? "" : to_string(found->second), escape(host));
    };
    return fmt::format(R"(<ul class="nodes">{}</ul>)", join(hosts, "", tile));
  }

  std::string row(const std::vector<std::string>& hosts,
                  const std::vector<std::string>& texts) const {
    return fmt::format("<div class=\"row\">{}<ul><li>{}</li></ul></div>\n", tiles(hosts),
                       join(texts, "</li><li>", escape));
  }

  /// The odd nodes come first: there may be hundreds of the others.
  std::string kind_section(const Kind& kind) const {
    constexpr std::size_t most_shown = 400;
    std::string odd;
    std::string usual;
    for (const Group& group : kind.groups) {
      if (!group.differences.empty()) {
        odd += row(group.hosts, group.differences);
        continue;
      }
      usual =
          fmt::format("<details class=\"usual\"{}><summary>{}</summary>{}</details>\n",
                      group.hosts.size() <= most_shown ? " open" : "",
                      kind.nodes == 1 ? "No peers" : fmt::format("{} alike", group.hosts.size()),
                      tiles(group.hosts));
    }
    return fmt::format("<section><h3>{}</h3><p>{}</p>\n{}{}</section>\n",
                       count_of(kind.nodes, "node"), escape(kind.hardware), odd, usual);
  }

  std::string rule_section(const Rule& rule) const {
    std::map<std::string, std::vector<std::string>> hosts_with;
    for (const Remark& finding : survey_.report.findings) {
      if (finding.rule == &rule) hosts_with[finding.text].push_back(finding.host);
    }
    if (hosts_with.empty()) return "";
    std::map<std::vector<std::string>, std::vector<std::string>> texts_of;
    for (const auto& [text, hosts] : hosts_with) texts_of[hosts].push_back(text);
    std::string rows;
    for (const auto& [hosts, texts] : texts_of) rows += row(hosts, texts);
    return fmt::format(
        "<section><h3>{0} <span class=\"tag {1}\">{1}</span></h3><p>{2} {3}</p>\n{4}</section>\n",
        rule.id, to_string(rule.severity), escape(rule.effect), escape(rule.remedy), rows);
  }

  std::string gaps_section() const {
    const std::vector<Remark>& gaps = survey_.report.not_checked;
    if (gaps.empty()) return "";
    const auto item = [](const Remark& gap) {
      return fmt::format("<li><b>{}</b>: {}</li>", gap.rule->id, escape(gap.text));
    };
    return fmt::format("<h2>Not checked</h2>\n<section><ul>{}</ul></section>\n",
                       join(gaps, "\n", item));
  }

  const Survey& survey_;
  std::map<std::string, Severity> worst_;
};

}  // namespace

std::string survey_html(const Survey& survey) { return FleetPage{survey}.html(); }

}  // namespace locus::check::fleet
