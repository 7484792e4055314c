#include "config/settings.hpp"

#include <algorithm>
#include <filesystem>

#include "config/variant.hpp"
#include "locus/cluster/signature.hpp"
#include "os/input.hpp"
#include "os/system.hpp"

namespace locus {
namespace {

/// Without its override, which may be what a section is to choose.
Topology bare_topology(const Source& source, Detail detail) {
  std::error_code absent;
  if (source.from && (source.from == "-" || std::filesystem::is_fifo(*source.from, absent))) {
    throw BadInput{
        "this section needs a look at the source, which can be read only once; give --from a file"};
  }
  return load_topology({.from = source.from, .environment = source.environment}, detail);
}

std::vector<std::string> own_names(const Environment& environment) {
  std::vector<std::string> names{kernels_host_name()};
  if (const auto name = environment.get("SLURMD_NODENAME")) names.emplace_back(*name);
  return names;
}

/// Those of LOCUS_OPTIONS, less the ones that go into `wish`.
OptionTexts flags_in(const Environment& environment, VariantWish& wish) {
  std::string text{environment.get("LOCUS_OPTIONS").value_or("")};
  for (const char* name : variant_variables)
    text.append(" ").append(environment.get(name).value_or(""));
  if (trim(text).empty()) return {};
  std::optional<std::string> override_file;
  PlanRequest request;
  WarningFilter filter;
  std::vector<Option> known = configurable(override_file, request, filter);
  known.push_back({"unbound", yes_or_no_into(wish.is_unbound)});
  known.push_back({"receipt", text_into(wish.receipt), "NAME"});
  OptionTexts flags = naming_input("LOCUS_OPTIONS", [&] { return read_flags(text, known); });
  flags.erase("unbound");
  flags.erase("receipt");
  return flags;
}

}  // namespace

VariantWish variant_wish(const Environment& environment) {
  try {
    VariantWish wish;
    flags_in(environment, wish);
    return wish;
  } catch (const BadInput&) {
    return {};
  }
}

NodeIdentity NodeIdentity::of(const Source& source) {
  return {[&source] {
            return source.from ? std::vector{bare_topology(source, Detail::placement).hostname()}
                               : own_names(source.environment);
          },
          [&source] { return std::vector{signature_of(bare_topology(source, Detail::full))}; }};
}

NodeIdentity NodeIdentity::of(const Topology& topology) {
  return {[&topology] { return std::vector{topology.hostname()}; },
          [&topology] { return std::vector{signature_of(topology)}; }};
}

std::vector<std::string> config_files(const Environment& environment) {
  const auto value = [&](const char* name) {
    return std::string{environment.get(name).value_or("")};
  };
  std::vector<std::string> paths{"/etc/locus/config.toml"};
  if (value("XDG_CONFIG_HOME").starts_with('/')) {
    paths.push_back(value("XDG_CONFIG_HOME") + "/locus/config.toml");
  } else if (!value("HOME").empty()) {
    paths.push_back(value("HOME") + "/.config/locus/config.toml");
  }
  std::erase_if(paths, [](const std::string& path) { return access(path.c_str(), F_OK) != 0; });
  if (!value("LOCUS_CONFIG").empty()) paths.push_back(value("LOCUS_CONFIG"));
  return paths;
}

Settings read_settings(const Environment& environment, const NodeIdentity& node) {
  Settings settings;
  for (const std::string& path : config_files(environment)) {
    parse_input(path, limits::config_file_bytes,
                [&](std::string_view text) { read_config_file(path, text, node, settings); });
  }
  VariantWish unused;
  for (auto& [name, text] : flags_in(environment, unused))
    settings[name] = {std::move(text), "LOCUS_OPTIONS"};
  std::erase_if(settings, [](const auto& entry) { return is_default_word(entry.second.text); });
  return settings;
}

std::vector<Option> configurable(std::optional<std::string>& override_file, PlanRequest& request,
                                 WarningFilter& filter, RequestOption::Scope user) {
  std::vector<Option> options = options_of(request, user);
  options.push_back({"override", text_into(override_file), "FILE"});
  std::ranges::move(options_of(filter), std::back_inserter(options));
  return options;
}

Settings without_given(Settings settings,
                       const std::function<bool(const std::string&)>& was_given) {
  std::erase_if(settings, [&](const auto& entry) {
    return entry.first != "ignore" && was_given(entry.first);
  });
  return settings;
}

void apply_settings(const Settings& settings, const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (const auto setting = settings.find(option.name); setting != settings.end())
      option.take(setting->second.text);
  }
}

const Option& option_named(const std::vector<Option>& known, std::string_view name) {
  const auto option = std::ranges::find(known, name, &Option::name);
  if (option != known.end()) return *option;
  const auto& nearest = *std::ranges::min_element(
      known, {}, [&](const Option& one) { return misspelling_of(one.name, name); });
  throw BadInput{
      fmt::format("{} is unknown here; the nearest right name is '{}'", quote(name), nearest.name)};
}

}  // namespace locus
