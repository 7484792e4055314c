#include "render/job_table.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "core/hostlist.hpp"
#include "render/outline.hpp"

namespace locus {
namespace {

std::string memory_cell(const MemoryBinding& memory) {
  return memory.nodes.empty() ? memory.policy
                              : fmt::format("{} {}", memory.policy, memory.nodes.to_list());
}

std::string gpu_cell(const JobRow& row) {
  if (!row.rank.knows_gpus) return "unknown";
  if (row.own_gpus.empty() && !row.rank.gpus.empty())
    return fmt::format("any of {}", row.rank.gpus.size());
  return join(row.own_gpus, ",");
}

/// Only a library's own variable holds a rank to a NIC.
std::string nic_cell(const RankReport& rank) {
  if (!rank.nic_setting.empty()) return rank.nic_setting.substr(rank.nic_setting.find('=') + 1);
  return rank.nics.empty() ? "any" : fmt::format("({})", join(rank.nics, ","));
}

/// All but the rank and the host.
Row placement_cells(const JobRow& row) {
  const RankReport& rank = row.rank;
  return {rank.cpus.to_list() + (rank.unbound ? " (all)" : ""),
          rank.numa_nodes.to_list(),
          memory_cell(rank.memory),
          gpu_cell(row),
          nic_cell(rank),
          row.faults.empty() ? "ok" : join(row.faults, " ")};
}

/// Nodes with the same rows.
struct LikeNodes {
  std::vector<std::string> hosts;
  std::vector<std::vector<RangeSet::Range>> ranks;  ///< of each row
};

std::map<std::pair<std::vector<Row>, std::string>, LikeNodes> like_nodes(
    const std::vector<JobRow>& rows, bool fold) {
  std::map<std::string, std::vector<const JobRow*>> by_host;
  for (const JobRow& row : rows) by_host[row.rank.seat.host].push_back(&row);
  std::map<std::pair<std::vector<Row>, std::string>, LikeNodes> groups;
  for (const auto& [host, own] : by_host) {
    std::vector<Row> cells;
    cells.reserve(own.size());
    for (const JobRow* row : own) cells.push_back(placement_cells(*row));
    LikeNodes& group = groups[{std::move(cells), fold ? "" : host}];
    group.hosts.push_back(host);
    group.ranks.resize(own.size());
    for (std::size_t index = 0; index < own.size(); ++index)
      group.ranks[index].push_back({own[index]->rank.seat.rank, own[index]->rank.seat.rank});
  }
  return groups;
}

Row thread_cells(const std::vector<const RunningThread*>& threads) {
  RangeSet last_cpus;
  CpuSet mask;
  std::uint64_t switches = 0;
  for (const RunningThread* thread : threads) {
    last_cpus.insert({thread->last_cpu, thread->last_cpu});
    mask |= thread->mask;
    switches += thread->involuntary_switches;
  }
  const RunningThread& first = *threads.front();
  const bool is_one = threads.size() == 1;
  return {is_one ? std::to_string(first.id) : fmt::format("{} more", threads.size()),
          is_one ? first.name : "",
          first.runnable ? "runs" : "waits",
          last_cpus.to_list(),
          mask.to_list(),
          std::to_string(switches)};
}

std::string far_pages_cell(const RankReport& rank) {
  if (!rank.far_bytes || !rank.private_bytes) return "unknown";
  return fmt::format("{} of {}", *rank.far_bytes == 0 ? "0" : describe_bytes(*rank.far_bytes),
                     describe_bytes(*rank.private_bytes));
}

/// Bytes of other encodings, and C1 controls, could steer a terminal too.
std::string in_ascii(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte > '~'; }, '?');
  return text;
}

}  // namespace

std::string host_list(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  return std::ranges::all_of(hosts, fits_a_hostlist) ? compress_hostlist(hosts) : join(hosts, ",");
}

std::string rank_list(const RangeSet& ranks) {
  constexpr std::size_t most_parts = 4;
  const std::vector<RangeSet::Range>& parts = ranks.ranges();
  if (parts.size() <= most_parts) return ranks.to_list();
  const unsigned step = parts[1].first - parts[0].first;
  const bool is_regular =
      ranks.size() == parts.size() &&
      std::ranges::adjacent_find(parts, [step](const auto& one, const auto& next) {
        return next.first - one.first != step;
      }) == parts.end();
  if (is_regular)
    return fmt::format("{},{},...,{}", parts[0].first, parts[1].first, parts.back().first);
  const RangeSet start = RangeSet::from_ranges({parts[0], parts[1]});
  return fmt::format("{} and {} more", start.to_list(), ranks.size() - start.size());
}

std::string job_table(const std::vector<JobRow>& rows, bool fold, std::size_t width) {
  constexpr std::size_t widest_hosts = 32;
  std::multimap<unsigned, Row> by_rank;
  std::string legend;
  for (const auto& [key, group] : like_nodes(rows, fold)) {
    std::string hosts = host_list(group.hosts);
    if (group.hosts.size() > 1 && hosts.size() > widest_hosts) {
      std::string name = fmt::format("{} +{}", std::ranges::min(group.hosts, natural_less),
                                     group.hosts.size() - 1);
      legend += printable(fmt::format("{}: {}", name, hosts)) + "\n";
      hosts = std::move(name);
    }
    for (std::size_t index = 0; index < group.ranks.size(); ++index) {
      const RangeSet ranks = RangeSet::from_ranges(group.ranks[index]);
      Row row{rank_list(ranks), hosts};
      row.insert(row.end(), key.first[index].begin(), key.first[index].end());
      by_rank.emplace(ranks.ranges().front().first, std::move(row));
    }
  }
  std::vector<Row> table{{"rank", "host", "CPUs", "NUMA", "memory", "GPU", "NIC", "verdict"}};
  for (auto& entry : by_rank) table.push_back(std::move(entry.second));
  return to_table(table, {width}) + (legend.empty() ? "" : "\n" + legend);
}

std::string thread_table(const std::vector<JobRow>& rows, bool all, std::size_t width) {
  std::vector<Row> table{{"rank", "host", "PID", "thread", "name", "state", "on CPU", "may use",
                          "involuntary", "far pages"}};
  for (const JobRow& row : rows) {
    const RankReport& rank = row.rank;
    std::string pages = far_pages_cell(rank);
    const auto add = [&](unsigned pid, const std::vector<const RunningThread*>& threads) {
      Row& cells = table.emplace_back(
          Row{std::to_string(rank.seat.rank), rank.seat.host, std::to_string(pid)});
      for (std::string& cell : thread_cells(threads)) cells.push_back(in_ascii(std::move(cell)));
      cells.push_back(std::exchange(pages, ""));
    };
    std::vector<const RunningThread*> asleep;
    for (const RunningThread& thread : rank.threads) {
      if (all || thread.runnable || &thread == &rank.threads.front()) {
        add(thread.pid, {&thread});
      } else {
        asleep.push_back(&thread);
      }
    }
    if (!asleep.empty()) add(asleep.size() == 1 ? asleep.front()->pid : rank.pid, asleep);
  }
  return table.size() == 1 ? "" : to_table(table, {width});
}

}  // namespace locus
