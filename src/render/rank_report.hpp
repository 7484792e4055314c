// What one rank really has, and the line of JSON in which its launcher carries that.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "discover/running_process.hpp"
#include "launcher/job_processes.hpp"
#include "markup/json_writer.hpp"

namespace locus {

struct RankReport {
  RankSeat seat;
  unsigned pid = 0;
  CpuSet cpus;
  CpuSet whole_cores;    ///< `cpus` and their SMT siblings
  NumaSet numa_nodes;    ///< of `cpus`
  bool unbound = false;  ///< it may run on every CPU of the node
  MemoryBinding memory;

  bool knows_gpus = true;
  std::vector<GpuId> gpus;                 ///< those that it sees, in its mask's order
  std::vector<std::string> gpu_addresses;  ///< of each
  std::optional<unsigned> device;          ///< the one of them that it is told to use
  unsigned job_gpus = 0;                   ///< how many the job could use on the node

  std::vector<std::string> nics;  ///< that locus has chosen
  std::string nic_setting;        ///< `NAME=value`, if a variable confines a library to some

  /// By the id of a rule of `locus check`. Only the rank's own node can judge distance.
  std::map<std::string, std::string> findings;
  std::map<std::string, std::string> not_checked;

  /// Only of a running rank.
  std::vector<RunningThread> threads;
  std::optional<std::uint64_t> private_bytes;
  std::optional<std::uint64_t> far_bytes;
};

/// Into an object that is open; without the threads.
void write_members(JsonWriter& json, const RankReport& rank);
void write_members(JsonWriter& json, const RunningThread& thread);

/// A line for the rank and one for each thread, since launchers break long lines.
std::string to_lines(const RankReport& rank);

struct RankLines {
  std::vector<RankReport> ranks;
  std::vector<std::string> damage;  ///< what was wrong with each line that is skipped
};

/// Finds such lines behind any prefix and among any other lines, which go to `other`.
RankLines read_rank_lines(std::string_view text, const TextSink& other);

}  // namespace locus
