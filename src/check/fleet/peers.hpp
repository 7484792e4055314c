// Which nodes are peers, and in what each differs from most of them.
#pragma once

#include <string>
#include <vector>

#include "check/profile.hpp"

namespace locus::check::fleet {

/// The nodes that have one profile.
struct Twins {
  const Profile* profile;
  std::vector<std::string> hosts;
};

struct Peers {
  std::string hardware;      ///< of most of them, in one line
  std::vector<Twins> twins;  ///< the first has the usual number of devices
  std::size_t nodes = 0;
};

/// Tells another design of node from a node that lacks parts. The largest kind comes first.
std::vector<Peers> sort_into_kinds(std::vector<Twins> all);

struct Differences {
  std::vector<Remark> remarks;
  std::string signature;  ///< equal for equal differences, whatever the devices are called
};

/// For each of the twins. Every fact is put to a vote among the nodes that tell it, so no node
/// need be right in everything.
std::vector<Differences> differences_among(const Peers& peers);

}  // namespace locus::check::fleet
