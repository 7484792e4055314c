// Judges a job's ranks together.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "render/job_table.hpp"

namespace locus::check {

struct JobVerdict {
  /// One finding or gap, and all ranks that have it.
  struct Entry {
    const Rule* rule;
    std::string text;
    std::vector<std::string> hosts;
    RangeSet ranks;
  };

  std::vector<JobRow> rows;  ///< by rank
  std::vector<Entry> findings;
  std::vector<Entry> not_checked;
};

/// In the order of the report. Those that are no rules of `locus check` come first.
std::vector<const Rule*> rules_for_jobs();
std::vector<std::string> job_rule_ids();

/// `whole_job` expects a line of every rank.
JobVerdict judge_job(RankLines lines, bool whole_job, const std::set<std::string>& ignored);

/// With `all`, nothing is folded or left out.
std::string verdict_text(const JobVerdict& verdict, bool all, std::size_t width);
std::string verdict_json(const JobVerdict& verdict);

}  // namespace locus::check
