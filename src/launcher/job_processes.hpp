// Which processes of this node are the ranks of a job, and which rank each is.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/launcher.hpp"

namespace locus {

/// A rank's place in its job, whether a launcher or `locus run` has started it.
struct RankSeat {
  std::string launcher;
  unsigned rank = 0;
  std::optional<unsigned> size;
  unsigned local_rank = 0;
  std::optional<unsigned> local_size;
  std::string host;     ///< Slurm's name for the node; empty outside Slurm
  bool placed = false;  ///< by locus, so LOCUS_DEVICE and LOCUS_NICS are this rank's own
};

RankSeat seat_of(const LaunchedRank& launched, const Environment& environment);

/// By its variables alone. Nothing if it has no rank's, or they are hidden.
std::optional<RankSeat> seat_of_process(unsigned pid);

struct RankProcess {
  RankSeat seat;
  unsigned pid = 0;            ///< of the program, below any wrappers
  std::set<unsigned> workers;  ///< all else that it or its wrappers have started
};

// Both throw BadInput if they find no rank. Another user's variables, and so ranks, need root.

/// Below a launcher, a script that runs one, or a launcher's daemon.
std::vector<RankProcess> ranks_of_launcher(unsigned pid);

/// `job` is `ID`, `ID.STEP` or `ARRAY_TASK`. The caller's own step is left out.
std::vector<RankProcess> ranks_of_slurm_job(std::string_view job, const Environment& callers);

}  // namespace locus
