// Counts a run's tasks and booked time, for its progress bar and summary.
#pragma once

#include <cstddef>
#include <string>

#include "locus/model/task.hpp"

namespace locus {

/// How far a run of tasks has come. The counts include what a journal had finished.
struct TaskTally {
  std::size_t total = 0;
  std::size_t done = 0;
  std::size_t failed = 0;
  std::size_t rejected = 0;
  std::size_t earlier = 0;  ///< finished according to the journal
  std::size_t running = 0;

  // Of this run alone.
  double seconds = 0;
  std::size_t cores = 0;
  std::size_t gpus = 0;
  double core_seconds = 0;
  double gpu_seconds = 0;

  std::size_t ended() const { return done + failed + rejected; }
  int exit_status() const { return done == total ? 0 : 1; }

  void book(const TaskRequest& request, double duration) {
    core_seconds += duration * request.ranks * request.cores_per_rank;
    gpu_seconds += duration * request.ranks * request.gpus_per_rank;
  }
};

/// "[#####     ] 5/10"
std::string filled_bar(std::size_t ended, std::size_t total);

/// "1:02:03"
std::string clock_time(double seconds);

/// One line without its end.
std::string progress_bar(const TaskTally& tally);

/// The counts, the time, and the shares of cores and GPUs that tasks held.
std::string task_summary(const TaskTally& tally, bool simulated);

}  // namespace locus
