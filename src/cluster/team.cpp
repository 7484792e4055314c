#include "locus/cluster/team.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "locus/core/error.hpp"

namespace locus {
namespace {

using Labels = std::vector<std::uint32_t>;

bool is_within_host(GroupKind kind) { return kind > GroupKind::node && kind < GroupKind::net; }

inline std::uint64_t place_of(const RankLocation& location, GroupKind kind) {
  switch (kind) {
    case GroupKind::socket:
      return location.socket;
    case GroupKind::numa:
      return location.numa_node;
    case GroupKind::l3:
      return location.l3;
    case GroupKind::nic:
    case GroupKind::rail:
      return location.rail;
    case GroupKind::island:
      return location.island;
    case GroupKind::switch_group:
      return location.switch_group;
    default:
      return location.host;
  }
}

/// Numbers the places in the order in which they first come.
Labels labels_of(const std::vector<RankLocation>& members, GroupKind kind) {
  std::unordered_map<std::uint64_t, std::uint32_t> known;
  Labels labels;
  labels.reserve(members.size());
  for (const RankLocation& member : members) {
    const std::uint64_t place = place_of(member, kind);
    const bool has_none = place == RankLocation::none && kind != GroupKind::node;
    labels.push_back(has_none ? RankLocation::none
                              : known.try_emplace(place, known.size()).first->second);
  }
  return labels;
}

/// A counting sort.
Groups groups_by(const Labels& labels) {
  std::vector<std::size_t> starts(1);
  for (const std::uint32_t label : labels) {
    if (label == RankLocation::none) continue;
    if (label + 2 > starts.size()) starts.resize(label + 2);
    ++starts[label + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<TeamRank> sorted(starts.back());
  starts.pop_back();
  for (TeamRank rank = 0; rank < labels.size(); ++rank) {
    if (labels[rank] != RankLocation::none) sorted[starts[labels[rank]]++] = rank;
  }
  return {std::move(sorted), std::move(starts)};  // each has moved on to its group's end
}

std::pair<std::size_t, std::size_t> least_and_greatest_size(const Groups& groups) {
  std::pair sizes{groups[0].size(), groups[0].size()};
  for (std::size_t group = 0; group < groups.size(); ++group) {
    sizes = {std::min(sizes.first, groups[group].size()),
             std::max(sizes.second, groups[group].size())};
  }
  return sizes;
}

}  // namespace

Team::Team(std::vector<RankLocation> members, NodeLeader leader)
    : members_{std::move(members)},
      leader_{leader},
      node_of_{labels_of(members_, GroupKind::node)},
      nodes_{groups_by(node_of_)} {
  if (members_.empty()) throw BadInput{"a team needs at least one rank"};
}

Groups Team::groups(GroupKind kind) const {
  if (kind == GroupKind::node) return nodes_;
  return is_within_host(kind) ? groups_within_hosts(kind) : groups_across_hosts(kind);
}

Groups Team::groups_within_hosts(GroupKind kind) const {
  const auto place = [&](TeamRank rank) { return place_of(members_[rank], kind); };
  const bool needs_all = kind == GroupKind::socket || kind == GroupKind::numa;
  Groups groups;
  std::vector<TeamRank> ranks;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    ranks.assign(nodes_[node].begin(), nodes_[node].end());
    std::ranges::sort(ranks, {}, [&](TeamRank rank) { return std::pair{place(rank), rank}; });
    if (needs_all && place(ranks.back()) == RankLocation::none) return {};
    for (auto first = ranks.begin(); first != ranks.end() && place(*first) != RankLocation::none;) {
      const auto end = std::ranges::upper_bound(first, ranks.end(), place(*first), {}, place);
      groups.add({first, end});
      first = end;
    }
  }
  return groups;
}

Groups Team::groups_across_hosts(GroupKind kind) const {
  if (kind != GroupKind::net) return groups_by(labels_of(members_, kind));
  const std::size_t on_every_host = least_and_greatest_size(nodes_).first;
  Labels local_ranks(members_.size(), RankLocation::none);
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (std::uint32_t local = 0; local < on_every_host; ++local)
      local_ranks[nodes_[node][local]] = local;
  }
  return groups_by(local_ranks);
}

TeamRank Team::leader_of_node(std::size_t node) const {
  if (leader_ == NodeLeader::first) return nodes_[node].front();
  return std::ranges::min(nodes_[node], {},
                          [&](TeamRank rank) { return members_[rank].nic_distance; });
}

Groups Team::leaders(GroupKind kind) const {
  const Groups all = groups(kind);
  Groups lists;
  std::vector<TeamRank> list;
  for (std::size_t group = 0; group < all.size();) {
    const std::uint32_t node = node_of_[all[group].front()];
    const TeamRank node_leader = leader_of_node(node);
    for (; group < all.size() && node_of_[all[group].front()] == node; ++group) {
      const bool has_node_leader = std::ranges::binary_search(all[group], node_leader);
      list.push_back(has_node_leader ? node_leader : all[group].front());
      if (has_node_leader && is_within_host(kind)) std::swap(list.front(), list.back());
    }
    if (!is_within_host(kind)) continue;
    lists.add(list);
    list.clear();
  }
  std::ranges::sort(list);
  if (!list.empty()) lists.add(list);
  return lists;
}

std::vector<TeamRank> Team::host_ordered() const {
  std::vector<TeamRank> order;
  order.reserve(members_.size());
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const auto first = order.insert(order.end(), nodes_[node].begin(), nodes_[node].end());
    std::ranges::sort(first, order.end(), {}, [&](TeamRank rank) {
      return std::tuple{members_[rank].socket, members_[rank].numa_node, rank};
    });
  }
  return order;
}

std::optional<TeamStats::Domains> Team::domain_stats(GroupKind kind) const {
  const Groups all = groups(kind);
  if (all.size() == 0) return std::nullopt;
  const auto [least, greatest] = least_and_greatest_size(all);
  TeamStats::Domains domains{least, greatest};
  for (std::size_t group = 0; group < all.size(); ++group) {
    if (node_of_[all[group].front()] == 0) ++domains.on_first_host;
    domains.id_limit =
        std::max<std::size_t>(domains.id_limit, place_of(members_[all[group].front()], kind) + 1);
  }
  return domains;
}

TeamStats Team::stats() const {
  const auto [least, greatest] = least_and_greatest_size(nodes_);
  return {nodes_.size(), least, greatest, domain_stats(GroupKind::socket),
          domain_stats(GroupKind::numa)};
}

}  // namespace locus
