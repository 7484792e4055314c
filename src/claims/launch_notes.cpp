#include "claims/launch_notes.hpp"

#include <algorithm>
#include <ctime>
#include <ranges>

#include <fmt/format.h>

#include "claims/ledger.hpp"
#include "core/stable_hash.hpp"
#include "core/text.hpp"
#include "discover/process_list.hpp"

namespace locus {
namespace {

std::string own_notes_start() { return fmt::format("locus-notes-{}-", geteuid()); }

/// The starter's id and the time of its start tell one launch from all others, but for a daemon
/// that serves several, whose variables then do.
std::string notes_name(const Environment& environment, const Ancestor& starter, unsigned ranks,
                       std::string_view topic) {
  const auto stat = parse_task_stat(read_process_file(starter.pid, "stat").value_or(""));
  std::string launch = fmt::format("{} {} {}", topic, ranks, stat ? stat->start_ticks : 0);
  for (const char* name : {"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID", "FLUX_JOB_ID",
                           "PALS_APID", "MASTER_PORT"})
    launch.append(" ").append(environment.get(name).value_or(""));
  return fmt::format("{}{}-{:x}", own_notes_start(), starter.pid, stable_hash(launch));
}

/// The last rank to come removes the file, so an old one is of a launch in which not all came.
void remove_old_notes(const Descriptor& folder) {
  constexpr std::time_t oldest_seconds = 600;
  const std::time_t limit = std::time(nullptr) - oldest_seconds;
  for (const std::string& name : names_in(folder, own_notes_start())) {
    struct stat facts{};
    const bool exists = fstatat(folder.number(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && facts.st_mtime < limit) unlinkat(folder.number(), name.c_str(), 0);
  }
}

/// What the file holds up to the end of the line; empty if that cannot be added.
std::string append_and_read(const Descriptor& file, const std::string& line, unsigned ranks) {
  if (!is_private(file, S_IFREG) || !may_write_file_of(line.size() * ranks * 2)) return "";
  if (write(file.number(), line.data(), line.size()) != std::ssize(line)) return "";
  return read_start_of(file, std::max<off_t>(lseek(file.number(), 0, SEEK_CUR), 0));
}

}  // namespace

std::map<unsigned, std::string> exchange_notes(const Environment& environment,
                                               const LaunchedRank& rank, std::string_view topic,
                                               std::string_view note) {
  if (rank.local_size < 2 || !rank.starter) return {};
  std::map<unsigned, std::string> notes;
  try {
    const Descriptor folder = open_claims_folder(environment);
    if (rank.local_rank == 0) remove_old_notes(folder);
    const std::string name = notes_name(environment, *rank.starter, rank.local_size, topic);
    const std::string text =
        append_and_read(open_under(folder.number(), name, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW),
                        fmt::format("{} {}\n", rank.local_rank, note), rank.local_size);
    const std::vector<std::string_view> lines = split(trim(text), '\n');
    for (const std::string_view line : std::views::reverse(lines)) {
      const std::size_t blank = std::min(line.find(' '), line.size());
      const auto writer = parse_number(line.substr(0, blank));
      // What stands before a rank's own earlier note is of an earlier round.
      if (!writer || !notes.emplace(*writer, trim(line.substr(blank))).second) break;
    }
    if (notes.size() >= rank.local_size) unlinkat(folder.number(), name.c_str(), 0);
  } catch (const SystemError&) {
    return {};
  }
  notes.erase(rank.local_rank);
  return notes;
}

}  // namespace locus
