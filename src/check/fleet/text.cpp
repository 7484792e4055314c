// A fleet's survey as text and as JSON.

#include <algorithm>

#include <fmt/format.h>

#include "check/fleet/fleet.hpp"
#include "core/hostlist.hpp"
#include "render/table.hpp"

namespace locus::check::fleet {

std::string fold_hosts(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, natural_less);
  return std::ranges::all_of(hosts, fits_a_hostlist) ? compress_hostlist(hosts) : join(hosts, ", ");
}

std::vector<Remark> fold_findings(const std::vector<Remark>& findings) {
  std::vector<Remark> folded;
  std::map<std::pair<const Rule*, std::string>, std::vector<std::string>> hosts;
  for (const Remark& finding : findings) {
    std::vector<std::string>& sharing = hosts[{finding.rule, finding.text}];
    if (sharing.empty()) folded.push_back(finding);
    sharing.push_back(finding.host);
  }
  for (Remark& each : folded) each.host = fold_hosts(hosts.at({each.rule, each.text}));
  return folded;
}

std::string headline(const Survey& survey) {
  std::size_t nodes = 0;
  std::size_t odd = 0;
  for (const Kind& kind : survey.kinds) {
    nodes += kind.nodes;
    for (const Group& group : kind.groups)
      odd += group.differences.empty() ? 0 : group.hosts.size();
  }
  return fmt::format("{} of {}, {} unlike {} peers", count_of(nodes, "node"),
                     count_of(survey.kinds.size(), "kind"), odd == 0 ? "none" : std::to_string(odd),
                     odd > 1 ? "their" : "its");
}

std::string survey_text(const Survey& survey, std::size_t width) {
  std::string text = headline(survey) + ".\n\n";
  for (const Kind& kind : survey.kinds) {
    text += wrap(count_of(kind.nodes, "node") + ": ", "    ", kind.hardware, width);
    std::vector<std::string> usual;
    std::vector<std::string> odd;
    for (const Group& group : kind.groups)
      std::ranges::copy(group.hosts, std::back_inserter(group.differences.empty() ? usual : odd));
    if (!usual.empty()) text += wrap("  alike:  ", "          ", fold_hosts(usual), width);
    if (!odd.empty()) text += wrap("  differ: ", "          ", fold_hosts(odd), width);
    text += '\n';
  }
  Report folded{fold_findings(survey.report.findings), survey.report.not_checked};
  for (Remark& finding : folded.findings) finding.text = finding.host + ": " + finding.text;
  return text + report_text(folded, "", width);
}

std::string survey_json(const Survey& survey) {
  JsonWriter json;
  write_report_members(json.begin_object(), survey.report, "");
  json.key("groups").begin_array();
  for (std::size_t index = 0; index < survey.kinds.size(); ++index) {
    const Kind& kind = survey.kinds[index];
    for (const Group& group : kind.groups) {
      json.begin_object().member("kind", index).member("hardware", kind.hardware);
      json.member("hosts", group.hosts).member("differences", group.differences).end_object();
    }
  }
  return json.end_array().end_object().finish();
}

}  // namespace locus::check::fleet
