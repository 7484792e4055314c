// Reads the nodes that `locus check` examines: one source, or all that --fleet names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/fleet/fleet.hpp"
#include "cli/arguments.hpp"
#include "locus/discover/source.hpp"

namespace locus::cli {

check::Node examine(const Source& source);

/// Each name is a source, or a folder of them. Throws BadInput if one does not exist, if none can
/// be read, or if `output` would replace one.
check::fleet::Survey survey_fleet(const std::vector<std::string>& names,
                                  const std::optional<std::string>& output, Arguments& arguments);

}  // namespace locus::cli
