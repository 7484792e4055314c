#include "check/job_verdict.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "check/rank_survey.hpp"

namespace locus::check {
namespace {

constexpr Rule ranks_missing{
    "ranks-missing", Severity::error,
    "The launcher's variables tell of more ranks than have sent a line to `locus report`.",
    "They may share cores or GPUs with those that are shown.",
    "See the launcher's messages. locus must be at the same path on "
    "every node."};

using NodeRows = std::vector<JobRow*>;

/// Gathers equal remarks of many ranks into one.
class RemarkBook {
 public:
  explicit RemarkBook(const std::set<std::string>& ignored) : ignored_{ignored} {}

  /// False if the rule is ignored, or is that of a newer locus.
  bool add(std::string_view id, const std::string& text, const RankSeat* seat = nullptr) {
    const auto rule = std::ranges::find(rules_, id, &Rule::id);
    if (rule == rules_.end() || ignored_.contains(std::string{id})) return false;
    const auto [place, is_new] = places_.try_emplace({*rule, text}, entries_.size());
    if (is_new) entries_.push_back({*rule, text});
    if (!seat) return true;
    JobVerdict::Entry& entry = entries_[place->second];
    entry.hosts.push_back(seat->host);
    entry.ranks.insert({seat->rank, seat->rank});
    return true;
  }

  void blame(JobRow& row, std::string_view id, const std::string& text) {
    if (add(id, text, &row.rank.seat)) row.faults.emplace(id);
  }

  std::vector<JobVerdict::Entry> sorted() && {
    for (JobVerdict::Entry& entry : entries_) {
      std::ranges::sort(entry.hosts, natural_less);
      entry.hosts.erase(std::ranges::unique(entry.hosts).begin(), entry.hosts.end());
    }
    std::ranges::stable_sort(entries_, {}, [&](const JobVerdict::Entry& entry) {
      const auto& ranks = entry.ranks.ranges();
      return std::pair{std::ranges::find(rules_, entry.rule), ranks.empty() ? 0 : ranks[0].first};
    });
    return std::move(entries_);
  }

 private:
  const std::set<std::string>& ignored_;
  std::vector<const Rule*> rules_ = rules_for_jobs();
  std::map<std::pair<const Rule*, std::string>, std::size_t> places_;
  std::vector<JobVerdict::Entry> entries_;
};

CpuSet taken_twice(const NodeRows& rows, CpuSet RankReport::* cpus) {
  CpuSet once;
  CpuSet twice;
  for (const JobRow* row : rows) {
    twice |= once & (row->rank.*cpus);
    once |= row->rank.*cpus;
  }
  return twice;
}

void judge_core_overlap(const NodeRows& rows, RemarkBook& findings) {
  const CpuSet cores = taken_twice(rows, &RankReport::whole_cores);
  const CpuSet threads = taken_twice(rows, &RankReport::cpus);
  for (JobRow* row : rows) {
    const RankReport& rank = row->rank;
    if (!rank.cpus.intersects(cores)) continue;
    std::string text = "not bound, and so free to run on the cores of any other rank";
    if (!rank.unbound) {
      text =
          rank.cpus.intersects(threads)
              ? fmt::format("another rank may run on {} too", label_of(rank.cpus & threads))
              : fmt::format("another rank has the SMT siblings of {}", label_of(rank.cpus & cores));
    }
    findings.blame(*row, cores_shared.id, text);
  }
}

/// A rank uses all GPUs that it alone sees. Of several that others see too, it takes one.
void find_own_gpus(const NodeRows& rows, RemarkBook& gaps) {
  std::map<std::string_view, std::size_t> viewers;
  for (const JobRow* row : rows) {
    for (const std::string& address : row->rank.gpu_addresses) ++viewers[address];
  }
  for (JobRow* row : rows) {
    const std::vector<std::string>& visible = row->rank.gpu_addresses;
    const auto is_its_alone = [&](const std::string& address) { return viewers[address] == 1; };
    if (visible.size() == 1 || std::ranges::all_of(visible, is_its_alone)) {
      row->own_gpus = visible;
    } else if (row->rank.device) {
      row->own_gpus = {visible[*row->rank.device]};
    } else {
      gaps.add(
          gpu_shared.id,
          fmt::format(
              "{} GPUs are visible, and other ranks see them too; a program that does not choose "
              "takes the first, {}",
              visible.size(), visible.front()),
          &row->rank.seat);
    }
    if (!row->rank.knows_gpus && rows.size() > 1)
      gaps.add(gpu_shared.id, "the GPU in use is unknown", &row->rank.seat);
  }
}

/// More ranks than GPUs must share, so only an uneven split is a fault.
void judge_gpu_overlap(const NodeRows& rows, RemarkBook& findings, RemarkBook& gaps) {
  std::map<std::string, NodeRows> users;
  std::size_t available = 0;
  for (JobRow* row : rows) {
    for (const std::string& address : row->own_gpus) users[address].push_back(row);
    available = std::max<std::size_t>(available, row->rank.job_gpus);
  }
  std::size_t least = users.size() < available ? 0 : rows.size();
  for (const NodeRows& sharers : std::views::values(users)) least = std::min(least, sharers.size());
  for (const auto& [address, sharers] : users) {
    if (sharers.size() < 2) continue;
    for (JobRow* row : sharers) {
      if (sharers.size() < least + 2) {
        gaps.add(gpu_shared.id, "the ranks outnumber the GPUs, and so share them", &row->rank.seat);
      } else {
        findings.blame(*row, gpu_shared.id,
                       fmt::format("GPU {} serves {} ranks, while another serves {}", address,
                                   sharers.size(), least));
      }
    }
  }
}

/// Where each node numbers its own ranks, as `locus run` does, the local sizes still tell.
void find_missing_ranks(const std::vector<JobRow>& rows,
                        const std::map<std::string, NodeRows>& by_host, RemarkBook& findings) {
  RangeSet seen;
  unsigned size = 0;
  for (const JobRow& row : rows) {
    seen.insert({row.rank.seat.rank, row.rank.seat.rank});
    size = std::max(size, row.rank.seat.size.value_or(0));
  }
  const RangeSet missing = size == 0 ? RangeSet{} : RangeSet::from_ranges({{0, size - 1}}) - seen;
  if (missing.size() != 0) {
    findings.add(ranks_missing.id, fmt::format("no line has come from {} of {} ranks: {}",
                                               missing.size(), size, rank_list(missing)));
    return;
  }
  for (const auto& [host, own] : by_host) {
    const unsigned expected = own.front()->rank.seat.local_size.value_or(0);
    if (own.size() >= expected) continue;
    findings.add(ranks_missing.id, fmt::format("only {} of the {} ranks on {} have sent a line",
                                               own.size(), expected, host));
  }
}

}  // namespace

std::vector<const Rule*> rules_for_jobs() {
  std::vector<const Rule*> rules{&ranks_missing, &memory_far};
  for (const Family* family : {&processes_family, &cpu_time_family, &transports_family})
    rules.insert(rules.end(), family->rules.begin(), family->rules.end());
  return rules;
}

std::vector<std::string> job_rule_ids() {
  std::vector<std::string> ids;
  for (const Rule* rule : rules_for_jobs()) ids.emplace_back(rule->id);
  return ids;
}

JobVerdict judge_job(RankLines lines, bool whole_job, const std::set<std::string>& ignored) {
  JobVerdict verdict;
  verdict.rows.reserve(lines.ranks.size());
  for (RankReport& rank : lines.ranks) verdict.rows.push_back({std::move(rank)});
  std::ranges::stable_sort(verdict.rows, [](const JobRow& one, const JobRow& other) {
    const RankSeat& a = one.rank.seat;
    const RankSeat& b = other.rank.seat;
    return a.rank != b.rank ? a.rank < b.rank : natural_less(a.host, b.host);
  });
  RemarkBook findings{ignored};
  RemarkBook gaps{ignored};
  std::map<std::string, NodeRows> by_host;
  for (JobRow& row : verdict.rows) {
    by_host[row.rank.seat.host].push_back(&row);
    for (const auto& [id, text] : row.rank.findings) findings.blame(row, id, text);
    for (const auto& [id, text] : row.rank.not_checked) gaps.add(id, text, &row.rank.seat);
  }
  for (const NodeRows& rows : std::views::values(by_host)) {
    judge_core_overlap(rows, findings);
    find_own_gpus(rows, gaps);
    judge_gpu_overlap(rows, findings, gaps);
  }
  if (whole_job) find_missing_ranks(verdict.rows, by_host, findings);
  for (const std::string& damage : lines.damage) gaps.add(ranks_missing.id, damage);
  verdict.findings = std::move(findings).sorted();
  verdict.not_checked = std::move(gaps).sorted();
  return verdict;
}

}  // namespace locus::check
