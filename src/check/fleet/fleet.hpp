// Many nodes compared with each other, without a known-good one.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "check/profile.hpp"

namespace locus::check::fleet {

inline constexpr Rule unlike_peers{
    "unlike-peers", Severity::warning, "A node differs from most nodes of its kind in a fleet.",
    "A job that includes such a node may run at its pace, or fail there.",
    "Repair or update the nodes that are not as they were meant to be. `locus check --from NODE "
    "--expect PEER` compares two of them."};
inline constexpr Rule source_unreadable{
    "source-unreadable", Severity::error,
    "One of a fleet's snapshots is damaged, or describes no node.",
    "Nothing is known of that node.", "Take its snapshot again, or remove the file."};

/// The rules that judge a fleet: its own, and those about a node and not about a job.
std::vector<const Rule*> rules();

/// Nodes of one kind that differ from its usual node in just the same ways.
struct Group {
  std::vector<std::string> hosts;        ///< in natural order
  std::vector<std::string> differences;  ///< none for the usual nodes
};

/// Nodes that were built alike, and so are each other's peers.
struct Kind {
  std::string hardware;  ///< in one line
  std::size_t nodes = 0;
  std::vector<Group> groups;  ///< the usual nodes first, then by size
};

struct Survey {
  std::vector<Kind> kinds;  ///< the largest first
  Report report;            ///< rule by rule; each finding has a host
};

/// Takes nodes one at a time, and keeps only their profiles and findings.
class Fleet {
 public:
  explicit Fleet(std::set<std::string> ignored) : ignored_{std::move(ignored)} {}

  void add(const std::string& source, Node node);
  void add_unreadable(const std::string& source, std::string why);
  /// For a file that is plainly no snapshot.
  void pass_over(const std::string& source) { passed_over_.push_back(source); }

  bool empty() const { return members_.empty(); }
  Survey survey() const;

 private:
  struct Member {
    std::string source;
    std::string host;  ///< empty if the source does not tell
    const Profile* profile;
    std::vector<Remark> findings;
  };

  std::vector<std::string> name_members(Report& report) const;

  std::set<std::string> ignored_;
  std::set<Profile> profiles_;
  std::vector<Member> members_;
  std::vector<Remark> unreadable_;
  /// The members to which each rule and reason applies.
  std::map<std::pair<const Rule*, std::string>, std::set<std::size_t>> not_checked_;
  std::vector<std::string> passed_over_;
};

/// `n[01-04,07]`, or names with commas where a host list cannot hold them.
std::string fold_hosts(std::vector<std::string> hosts);

/// One remark for all hosts that have the same finding; its `host` lists them.
std::vector<Remark> fold_findings(const std::vector<Remark>& findings);

/// "12 nodes of 2 kinds, 3 unlike their peers".
std::string headline(const Survey& survey);

std::string survey_text(const Survey& survey, std::size_t width);
std::string survey_json(const Survey& survey);

/// A page that needs no other file.
std::string survey_html(const Survey& survey);

}  // namespace locus::check::fleet
