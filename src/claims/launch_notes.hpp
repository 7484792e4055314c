// Lets the ranks of one launch on a node tell each other a line, without waiting for each other.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "launcher/launcher.hpp"

namespace locus {

/// Leaves this rank's note, and returns by local rank those that others have left before. So of
/// any two ranks the later one learns of the earlier. Empty where no note can be kept.
std::map<unsigned, std::string> exchange_notes(const Environment& environment,
                                               const LaunchedRank& rank, std::string_view topic,
                                               std::string_view note);

}  // namespace locus
