// Reads the configuration files of NCCL, UCX and Open MPI. A value in one is as much the user's as
// a variable is, and a variable that locus sets would beat it.
#pragma once

#include <map>
#include <string>

#include "locus/core/environment.hpp"

namespace locus {

/// `environment`, and what it lacks from `$NCCL_CONF_FILE` or `~/.nccl.conf`, and `/etc/nccl.conf`.
Environment with_nccl_settings(const Environment& environment);

/// `environment`, and what it lacks from the `ucx.conf` of the working folder, `$UCX_CONFIG_DIR`,
/// `$HOME`, and each prefix from which the job may load UCX.
Environment with_ucx_settings(const Environment& environment);

/// The file that gave a variable its value.
using SettingFiles = std::map<std::string, std::string, std::less<>>;

struct LibrarySettings {
  Environment environment;
  SettingFiles files;
};

/// Both of the above, and Open MPI's `mca-params.conf`, whose keys become `OMPI_MCA_` variables.
LibrarySettings read_library_settings(const Environment& environment);

}  // namespace locus
