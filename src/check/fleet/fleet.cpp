#include "check/fleet/fleet.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "check/common.hpp"
#include "check/fleet/peers.hpp"
#include "core/hostlist.hpp"
#include "snapshot/site_names.hpp"

namespace locus::check::fleet {
namespace {

/// `nodes/n17.tar.gz` gives `n17`.
std::string stem_of(std::string_view source) {
  std::string_view name = source.substr(0, source.find_last_not_of('/') + 1);
  name.remove_prefix(name.rfind('/') + 1);
  for (const std::string_view ending : words(".gz .bz2 .xz .zst .tgz .tar .json .xml")) {
    if (to_lower(name).ends_with(ending)) name.remove_suffix(ending.size());
  }
  return printable(name.empty() ? source : name);
}

/// The positions of each name.
std::map<std::string, std::vector<std::size_t>> holders_of(const std::vector<std::string>& names) {
  std::map<std::string, std::vector<std::size_t>> holders;
  for (std::size_t index = 0; index < names.size(); ++index) holders[names[index]].push_back(index);
  return holders;
}

/// "on n[3-4], ", "on 40 nodes, ", or nothing for all of them.
std::string where_among(const std::vector<std::string>& names, const std::set<std::size_t>& some) {
  constexpr std::size_t most_named = 8;
  if (some.size() == names.size()) return "";
  if (some.size() > most_named) return fmt::format("on {} nodes, ", some.size());
  std::vector<std::string> hosts;
  hosts.reserve(some.size());
  for (const std::size_t index : some) hosts.push_back(names[index]);
  return fmt::format("on {}, ", fold_hosts(std::move(hosts)));
}

Kind judge_kind(const Peers& peers, Report& report) {
  const std::vector<Differences> differences = differences_among(peers);
  std::map<std::string_view, Group> groups;
  for (std::size_t index = 0; index < differences.size(); ++index) {
    const auto& [remarks, signature] = differences[index];
    Group& group = groups[signature];
    if (group.hosts.empty())
      std::ranges::transform(remarks, std::back_inserter(group.differences), &Remark::text);
    for (const std::string& host : peers.twins[index].hosts) {
      group.hosts.push_back(host);
      for (const Remark& remark : remarks) report.findings.emplace_back(remark).host = host;
    }
  }
  Kind kind{peers.hardware, peers.nodes};
  for (auto& [signature, group] : groups) {
    std::ranges::sort(group.hosts, natural_less);
    kind.groups.push_back(std::move(group));
  }
  std::ranges::sort(kind.groups, [](const Group& a, const Group& b) {
    const auto rank = [](const Group& group) {
      return std::pair{group.differences.empty(), group.hosts.size()};
    };
    return rank(a) != rank(b) ? rank(a) > rank(b) : natural_less(a.hosts.front(), b.hosts.front());
  });
  return kind;
}

void put_in_order(std::vector<Remark>& remarks, const std::set<std::string>& ignored) {
  std::erase_if(remarks,
                [&](const Remark& each) { return ignored.contains(std::string{each.rule->id}); });
  const std::vector<const Rule*> order = rules();
  std::ranges::stable_sort(remarks, [&](const Remark& a, const Remark& b) {
    if (a.rule == b.rule) return natural_less(a.host, b.host);
    return std::ranges::find(order, a.rule) < std::ranges::find(order, b.rule);
  });
}

}  // namespace

std::vector<const Rule*> rules() {
  std::vector<const Rule*> all{&source_unreadable, &unlike_peers};
  for (const Family* family : all_families) {
    if (family->is_about_the_node)
      all.insert(all.end(), family->rules.begin(), family->rules.end());
  }
  return all;
}

void Fleet::add(const std::string& source, Node node) {
  node.topology = node.topology.with({});
  const Environment no_variables;
  const Subject subject{node, no_variables};
  Report report;
  for (const Family* family : all_families) {
    if (family->is_about_the_node) family->run(subject, report);
  }
  for (const Warning& warning : node.topology.facts().warnings) {
    if (warning.id == "source-incomplete") report.skip(unlike_peers, warning);
  }
  const Profile& profile = *profiles_.insert(profile_of(node)).first;
  if (hides_subnet_prefix(profile))
    report.skip(unlike_peers, "anonymizing has replaced the subnet prefixes, so they may differ");
  for (const Remark& gap : report.not_checked)
    not_checked_[{gap.rule, gap.text}].insert(members_.size());

  Member member{source, node.topology.hostname(), &profile};
  if (member.host == anonymous_host || is_same_host(member.host, "localhost")) member.host.clear();
  std::set<std::pair<const Rule*, std::string>> seen;
  for (Remark& finding : report.findings) {
    if (seen.emplace(finding.rule, finding.text).second)
      member.findings.push_back(std::move(finding));
  }
  members_.push_back(std::move(member));
}

void Fleet::add_unreadable(const std::string& source, std::string why) {
  unreadable_.push_back({&source_unreadable, std::move(why), {}, stem_of(source)});
}

/// The host's name where it is known and unique, else the file's, else the whole path.
std::vector<std::string> Fleet::name_members(Report& report) const {
  std::vector<std::string> names;
  std::ranges::transform(members_, std::back_inserter(names), &Member::host);
  for (const auto& [host, holders] : holders_of(names)) {
    if (!host.empty() && holders.size() == 1) continue;
    std::vector<std::string> sources;
    for (const std::size_t index : holders) {
      sources.push_back(printable(members_[index].source));
      names[index] = stem_of(members_[index].source);
    }
    if (host.empty()) continue;
    report.skip(unlike_peers, fmt::format("{} are all of the host {}; each counts as a node, and "
                                          "is named after its file",
                                          some_of(sources), host));
  }
  for (const auto& [name, holders] : holders_of(names)) {
    if (holders.size() == 1) continue;
    for (const std::size_t index : holders) names[index] = printable(members_[index].source);
  }
  return names;
}

Survey Fleet::survey() const {
  Survey survey;
  Report& report = survey.report;
  report.findings = unreadable_;
  const std::vector<std::string> names = name_members(report);

  std::map<const Profile*, std::vector<std::string>> hosts_with;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const Member& member = members_[index];
    const std::string& host = names[index];
    hosts_with[member.profile].push_back(host);
    for (const Remark& finding : member.findings) report.findings.emplace_back(finding).host = host;
  }
  std::vector<Twins> twins;
  twins.reserve(profiles_.size());
  for (const Profile& profile : profiles_) twins.push_back({&profile, hosts_with.at(&profile)});

  for (const Peers& peers : sort_into_kinds(std::move(twins))) {
    survey.kinds.push_back(judge_kind(peers, report));
    if (peers.nodes > 1) continue;
    report.skip(unlike_peers, peers.twins.front().hosts.front() + " is the only node of its kind");
  }
  if (!passed_over_.empty())
    report.skip(source_unreadable,
                "passed over as no snapshot: " + printable(some_of(passed_over_)));
  for (const auto& [gap, members] : not_checked_)
    report.skip(*gap.first, where_among(names, members) + gap.second);
  put_in_order(report.findings, ignored_);
  put_in_order(report.not_checked, ignored_);
  return survey;
}

}  // namespace locus::check::fleet
