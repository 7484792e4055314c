// This machine's processes, from /proc. Any of them may end at any time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "locus/core/environment.hpp"

namespace locus {

/// Nothing if the process has ended, or keeps the file from this user.
std::optional<std::string> read_process_file(unsigned pid, std::string_view file);
std::optional<Environment> read_start_environment(unsigned pid);

/// The `stat` file of a process or thread.
struct TaskStat {
  std::string name;  ///< any bytes that it has chosen
  char state = 0;
  unsigned parent = 0;
  unsigned group = 0;
  unsigned threads = 0;
  std::uint64_t cpu_ticks = 0;
  std::uint64_t start_ticks = 0;
  std::uint64_t caught_signals = 0;
  unsigned last_cpu = 0;

  /// A process's other threads may outlive its first.
  bool has_ended() const { return state == 'Z' && threads <= 1; }
};

std::optional<TaskStat> parse_task_stat(std::string_view text);

/// By id, without those that have ended and wait to be reaped.
std::map<unsigned, TaskStat> list_processes();

/// The name of its executable file, which for a script is the interpreter. Empty if it is hidden.
std::string program_of(unsigned pid);

/// What its descriptors lead to: `/dev/kfd`, `socket:[1234]`.
std::set<std::string> open_files_of(unsigned pid);

/// Those of TCP.
std::set<unsigned> listening_ports_of(unsigned pid);

}  // namespace locus
