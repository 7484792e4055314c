// A job's verdict for people, and as JSON.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/job_verdict.hpp"

namespace locus::check {
namespace {

using VerdictEntries = std::vector<JobVerdict::Entry>;

/// The two questions that the table answers, and the rules behind each.
struct Question {
  std::string_view name;
  std::string_view ids;
};
constexpr Question overlap_question{"overlap", "cores-shared gpu-shared"};
constexpr Question distance_question{"distance", "gpu-far memory-far pages-far transport-nic-far"};

std::string_view answer_to(const Question& question, const JobVerdict& verdict) {
  const std::vector<std::string_view> ids = words(question.ids);
  const auto bears_on_it = [&](const JobVerdict::Entry& entry) {
    return std::ranges::count(ids, entry.rule->id) != 0;
  };
  if (std::ranges::any_of(verdict.findings, bears_on_it)) return "bad";
  const auto leaves_it_open = [](const JobVerdict::Entry& entry) {
    return entry.rule->id == "ranks-missing";
  };
  return std::ranges::any_of(verdict.not_checked, bears_on_it) ||
                 std::ranges::any_of(verdict.findings, leaves_it_open)
             ? "open"
             : "ok";
}

/// So that two answers of `ok` do not hide a finding.
std::string other_findings(const JobVerdict& verdict) {
  std::set<std::string_view> ids;
  for (const JobVerdict::Entry& entry : verdict.findings) ids.insert(entry.rule->id);
  ids.erase("ranks-missing");
  for (const Question& question : {overlap_question, distance_question}) {
    for (const std::string_view id : words(question.ids)) ids.erase(id);
  }
  return ids.empty() ? "" : fmt::format(" Also found: {}.", join(ids, ", "));
}

std::string evidence_for(const JobVerdict::Entry& entry, bool all) {
  constexpr std::size_t widest_hosts = 48;
  if (entry.hosts.empty()) return printable(entry.text);
  std::string hosts = host_list(entry.hosts);
  if (!all && entry.hosts.size() > 1 && hosts.size() > widest_hosts)
    hosts = count_of(entry.hosts.size(), "node");
  return printable(fmt::format("rank{} {} on {}: {}", entry.ranks.size() == 1 ? "" : "s",
                               all ? entry.ranks.to_list() : rank_list(entry.ranks), hosts,
                               entry.text));
}

std::vector<Remark> first_of_each_rule(const VerdictEntries& entries, bool all) {
  constexpr std::size_t most = 8;
  std::vector<Remark> remarks;
  std::size_t count = 0;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (++count <= most || all) remarks.push_back({entry->rule, evidence_for(*entry, all)});
    if (entry + 1 != entries.end() && entry[1].rule == entry->rule) continue;
    if (count > most && !all)
      remarks.push_back({entry->rule, fmt::format("and {} more; --all lists them", count - most)});
    count = 0;
  }
  return remarks;
}

void write_entries(JsonWriter& json, std::string_view key, const VerdictEntries& entries) {
  const bool are_findings = key == "findings";
  json.key(key).begin_array();
  for (const JobVerdict::Entry& entry : entries) {
    const Rule& rule = *entry.rule;
    json.begin_object().member("id", rule.id).member("ranks", entry.ranks.to_list());
    json.member("hosts", entry.hosts).member(are_findings ? "evidence" : "reason", entry.text);
    if (are_findings) {
      json.member("severity", to_string(rule.severity)).member("effect", rule.effect);
      json.member("remedy", rule.remedy);
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace

std::string verdict_text(const JobVerdict& verdict, bool all, std::size_t width) {
  std::string text = job_table(verdict.rows, !all, width) + "\n";
  if (const std::string threads = thread_table(verdict.rows, all, width); !threads.empty())
    text += threads + "\n";
  // Its last line counts remarks, which are folded here.
  const std::string remarks = report_text(
      {first_of_each_rule(verdict.findings, all), first_of_each_rule(verdict.not_checked, all)}, "",
      width);
  text += remarks.substr(0, remarks.rfind('\n', remarks.size() - 2) + 1);
  std::set<std::string_view> hosts;
  for (const JobRow& row : verdict.rows) hosts.insert(row.rank.seat.host);
  return text + fmt::format("{} on {}. Overlap: {}. Distance: {}.{}\n",
                            count_of(verdict.rows.size(), "rank"), count_of(hosts.size(), "node"),
                            answer_to(overlap_question, verdict),
                            answer_to(distance_question, verdict), other_findings(verdict));
}

std::string verdict_json(const JobVerdict& verdict) {
  JsonWriter json;
  json.begin_object().member("format_version", 1);
  for (const Question& question : {overlap_question, distance_question})
    json.member(question.name, answer_to(question, verdict));
  json.key("ranks").begin_array();
  for (const JobRow& row : verdict.rows) {
    write_members(json.begin_object(JsonLayout::one_line), row.rank);
    json.member("own_gpus", row.own_gpus).key("verdict").array(row.faults);
    if (!row.rank.threads.empty()) {
      json.key("threads").begin_array();
      for (const RunningThread& thread : row.rank.threads) {
        write_members(json.begin_object(), thread);
        json.end_object();
      }
      json.end_array();
    }
    json.end_object();
  }
  json.end_array();
  write_entries(json, "findings", verdict.findings);
  write_entries(json, "not_checked", verdict.not_checked);
  return json.end_object().finish();
}

}  // namespace locus::check
