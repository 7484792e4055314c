// The ranks of one job or task, and the orphans that they have left to the supervisor.
#pragma once

#include <map>
#include <set>

#include "supervise/descendants.hpp"
#include "supervise/supervisor.hpp"

namespace locus {

/// How long ranks may take to end after they were asked to, before SIGKILL.
inline constexpr std::chrono::seconds usual_grace{5};
/// How long orphans may take to end by themselves, as a `> >(tee log)` does.
inline constexpr std::chrono::milliseconds last_words_time{500};

/// It holds only unreaped children, so their ids are still theirs.
class ProcessGroup {
 public:
  /// Throws as spawn does.
  Spawned start(const Supervisor& supervisor, const ProcessSpec& spec);
  void adopt(pid_t orphan) { orphans_.insert(orphan); }
  /// Where the supervisor runs nothing but this group.
  void adopt_other_children();
  /// Call it after each reaped child. Returns the position of the rank, if it was one.
  std::optional<std::size_t> forget(pid_t reaped);

  /// Those that have not been reaped, with their positions.
  const std::map<pid_t, std::size_t>& ranks() const { return ranks_; }
  bool has_orphans() const { return !orphans_.empty() || !orphaned_groups_.empty(); }
  /// Whether it is in the process group of a rank, even one that has ended.
  bool shares_group_with(pid_t process) const;
  /// Whether only their reaping is left.
  bool have_orphans_ended() const;
  /// "'sleep', 'tee'"
  std::string names_of_orphans() const;

  /// To the ranks, unless they have had it.
  void pass_on(const Signalled& signalled) const;
  /// These reach all that is below them too. Each also continues a stopped process, which would
  /// not act on the signal otherwise.
  void signal_ranks(int signal, const ProcessFilter& is_spared = {}) const;
  void signal_orphans(int signal, const ProcessFilter& is_spared = {}) const;

 private:
  std::vector<pid_t> started_;
  std::map<pid_t, std::size_t> ranks_;
  std::set<pid_t> orphans_;
  /// Where children cannot be listed: the groups of ended ranks. Each holds an unreaped child.
  std::set<pid_t> orphaned_groups_;
  bool lists_children_ = can_list_children();
};

}  // namespace locus
