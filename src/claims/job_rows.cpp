#include "claims/job_rows.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "claims/launch_notes.hpp"
#include "core/stable_hash.hpp"
#include "core/text.hpp"
#include "core/warnings.hpp"
#include "locus/core/error.hpp"

namespace locus {

Warnings require_agreement(const Environment& environment, const LaunchedRank& rank,
                           std::string_view options, const CpuSet& cpus,
                           const std::vector<GpuId>& gpus) {
  const std::string digest = std::to_string(stable_hash(options));
  const auto notes = exchange_notes(environment, rank, "rows",
                                    fmt::format("{} {} {}", digest, cpus.to_list(), list_of(gpus)));
  std::optional<std::string> clash;
  Warnings warnings;
  for (const auto& [other, note] : notes) {
    std::vector<std::string_view> parts = split(note, ' ');
    parts.resize(3);  // a rank may have no GPU
    if (parts[0] == digest) continue;
    const RangeSet theirs = RangeSet::from_list(parts[2], limits::devices).value_or(RangeSet{});
    const auto shared =
        std::ranges::find_if(gpus, [&](GpuId gpu) { return theirs.contains(gpu.value); });
    if (shared != gpus.end() && warnings.empty()) {
      warn(warnings, "claimed",
           "local ranks {} and {} were given different flags, and both get GPU {}; give all ranks "
           "the same flags",
           other, rank.local_rank, shared->value);
    }
    const CpuSet both = cpus & CpuSet::from_list(parts[1]).value_or(CpuSet{});
    if (!both.empty())
      clash = fmt::format(
          "local ranks {} and {} were given different flags, and so would both get CPUs {}", other,
          rank.local_rank, both.to_list());
  }
  if (clash)
    throw Unsatisfiable{*clash +
                        "; give all ranks the same flags, and say with --gpu-ranks which get GPUs"};
  return warnings;
}

}  // namespace locus
