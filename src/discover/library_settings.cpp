#include "discover/library_settings.hpp"

#include "core/text.hpp"
#include "markup/source_text.hpp"
#include "os/input.hpp"

namespace locus {
namespace {

/// Calls `take` with the name and value of each line that sets a variable with this prefix. Both
/// libraries pass over a file that they cannot read, and a line that they do not understand.
template <class Take>
void for_each_setting(const std::string& path, std::string_view prefix, Take take) {
  const std::string text = read_if_possible(path);
  for (const std::string_view whole : split(without_byte_order_mark(text), '\n')) {
    const std::string_view line = trim(whole);
    const std::size_t equals = line.find('=');
    if (!line.starts_with(prefix) || equals == std::string_view::npos) continue;
    take(std::string{trim(line.substr(0, equals))}, trim(line.substr(equals + 1)));
  }
}

struct FileSetting {
  std::string value;
  std::string path;
};
using FileSettings = std::map<std::string, FileSetting>;

LibrarySettings under_variables(const FileSettings& settings, const Environment& environment) {
  EnvironmentChanges added;
  SettingFiles files;
  for (const auto& [name, setting] : settings) {
    if (environment.has(name)) continue;
    added[name] = setting.value;
    files[name] = setting.path;
  }
  return {environment.with(added), std::move(files)};
}

/// A library finds its prefix from its own path, which only the program knows, so every prefix on
/// the search paths counts. The first to be searched comes last.
void add_under_prefixes(const Environment& environment, std::string_view path,
                        std::vector<std::string>& paths) {
  for (const char* variable : {"PATH", "LD_LIBRARY_PATH"}) {
    auto entries = split(environment.get(variable).value_or(""), ':');
    std::ranges::reverse(entries);
    for (const std::string_view entry : entries) {
      if (!entry.empty()) paths.push_back(fmt::format("{}/../{}", entry, path));
    }
  }
}

FileSettings nccl_file_settings(const Environment& environment) {
  std::string own{environment.get("NCCL_CONF_FILE").value_or("")};
  if (const auto home = environment.get("HOME"); own.empty() && home)
    own = fmt::format("{}/.nccl.conf", *home);
  FileSettings settings;
  for (const std::string& path : {own, std::string{"/etc/nccl.conf"}}) {
    // The first value stays (NVIDIA/nccl, src/misc/param.cc).
    for_each_setting(path, "NCCL_", [&](const std::string& name, std::string_view value) {
      settings.try_emplace(name, FileSetting{std::string{value}, path});
    });
  }
  return settings;
}

/// Later files win (openucx/ucx, ucs_config_parse_config_files).
FileSettings ucx_file_settings(const Environment& environment) {
  std::vector<std::string> folders{"/etc/ucx", "/usr/etc/ucx", "/usr/local/etc/ucx"};
  add_under_prefixes(environment, "etc/ucx", folders);
  for (const char* variable : {"HOME", "UCX_CONFIG_DIR"}) {
    if (const auto folder = environment.get(variable)) folders.emplace_back(*folder);
  }
  folders.emplace_back(".");
  FileSettings settings;
  for (const std::string& folder : folders) {
    const std::string path = folder + "/ucx.conf";
    // A section for another kind of CPU counts too, which at worst leaves UCX to its own choice.
    for_each_setting(path, "UCX_", [&](const std::string& name, std::string_view value) {
      settings[name] = {std::string{trim(value.substr(0, value.find(" ;")))}, path};
    });
  }
  return settings;
}

/// The user's file wins over the installation's.
FileSettings openmpi_file_settings(const Environment& environment) {
  std::vector<std::string> paths{"/etc/openmpi/openmpi-mca-params.conf"};
  add_under_prefixes(environment, "etc/openmpi-mca-params.conf", paths);
  if (const auto home = environment.get("HOME"))
    paths.push_back(fmt::format("{}/.openmpi/mca-params.conf", *home));
  FileSettings settings;
  for (const std::string& path : paths) {
    for_each_setting(path, "", [&](const std::string& name, std::string_view value) {
      if (!name.starts_with('#')) settings["OMPI_MCA_" + name] = {std::string{value}, path};
    });
  }
  return settings;
}

}  // namespace

Environment with_nccl_settings(const Environment& environment) {
  return under_variables(nccl_file_settings(environment), environment).environment;
}

Environment with_ucx_settings(const Environment& environment) {
  return under_variables(ucx_file_settings(environment), environment).environment;
}

LibrarySettings read_library_settings(const Environment& environment) {
  FileSettings settings = nccl_file_settings(environment);
  settings.merge(ucx_file_settings(environment));
  settings.merge(openmpi_file_settings(environment));
  return under_variables(settings, environment);
}

}  // namespace locus
