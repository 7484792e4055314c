// Whether a command may have started ranks that this node does not show.
#pragma once

#include <string>
#include <vector>

#include "locus/core/environment.hpp"

namespace locus {

/// In a batch job, or if the words name a launcher.
bool may_start_elsewhere(const std::vector<std::string>& command, const Environment& environment);

/// A script's launcher shows only while it runs: it talks through a socket. Also true where /proc
/// does not tell.
bool has_descendant_with_socket();

}  // namespace locus
