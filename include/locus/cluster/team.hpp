#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "locus/cluster/location.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// A rank in a team's own numbers.
using TeamRank = std::uint32_t;

/// Lists of ranks, kept in one array.
class Groups {
 public:
  Groups() = default;
  /// `ends` holds where each group ends in `members`.
  Groups(std::vector<TeamRank> members, std::vector<std::size_t> ends)
      : members_{std::move(members)}, ends_{std::move(ends)} {}

  std::size_t size() const { return ends_.size(); }
  std::span<const TeamRank> operator[](std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
    return std::span{members_}.subspan(begin, ends_[index] - begin);
  }

  void add(std::span<const TeamRank> group) {
    members_.insert(members_.end(), group.begin(), group.end());
    ends_.push_back(members_.size());
  }

 private:
  std::vector<TeamRank> members_;
  std::vector<std::size_t> ends_;
};

/// What the members of a group share.
enum class GroupKind : std::uint8_t {
  node,
  socket,
  numa,
  l3,
  nic,
  net,  ///< a local rank that every host has
  rail,
  island,
  switch_group,
};

enum class NodeLeader : std::uint8_t { first, nearest_nic };

/// With UCC's names. The sizes count ranks, over the occupied domains, and are missing unless every
/// rank is bound inside one.
struct TeamStats {
  struct Domains {
    std::size_t min_size = 0;
    std::size_t max_size = 0;
    std::size_t on_first_host = 0;  ///< n_sockets, n_numas
    std::size_t id_limit = 0;       ///< max_n_sockets, max_n_numas: the highest id + 1
  };
  std::size_t nnodes = 0;
  std::size_t min_ppn = 0;
  std::size_t max_ppn = 0;
  std::optional<Domains> sockets;
  std::optional<Domains> numas;
};

/// A job's ranks, or some of them in any order. Each result is worked out when it is asked for, and
/// from the members alone.
class Team {
 public:
  /// Member r is team rank r. Throws BadInput if there is none.
  explicit Team(std::vector<RankLocation> members, NodeLeader leader = NodeLeader::first);

  const std::vector<RankLocation>& members() const { return members_; }

  /// Members ascend. Groups within hosts go host by host, then by id; the others by their first
  /// member. A rank without such a place is in no group, and if any member spans sockets or NUMA
  /// nodes there are no groups of those.
  Groups groups(GroupKind kind) const;

  /// Each group's first member, or the node's leader where it is one. For kinds within a host there
  /// is a list for each host, which starts with the node's leader if that leads; for the others,
  /// and for nodes, there is one ascending list.
  Groups leaders(GroupKind kind) const;

  /// All, by host, socket and NUMA node.
  std::vector<TeamRank> host_ordered() const;

  TeamStats stats() const;

 private:
  TeamRank leader_of_node(std::size_t node) const;
  Groups groups_within_hosts(GroupKind kind) const;
  Groups groups_across_hosts(GroupKind kind) const;
  std::optional<TeamStats::Domains> domain_stats(GroupKind kind) const;

  std::vector<RankLocation> members_;
  NodeLeader leader_;
  std::vector<std::uint32_t> node_of_;
  Groups nodes_;
};

}  // namespace locus
#pragma GCC visibility pop
