#include "snapshot/site_names.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/text.hpp"
#include "discover/node_settings.hpp"

namespace locus {
namespace {

bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::count(words(list), word) != 0;
}

/// A word that the kernel or a common tool uses, and then only numbers: `bond0.7`.
bool is_common_interface(std::string_view name) {
  const std::size_t number = name.find_last_not_of("0123456789.") + 1;
  return is_listed(name.substr(0, number),
                   "lo eth ib hsn net bond team br vlan docker virbr cni ifb tunl sit dummy");
}

std::string short_host_name(const TreeEntries& entries) {
  const auto file = entries.find("proc/sys/kernel/hostname");
  return file == entries.end() ? "" : to_lower(split(trim(file->second.content), '.').front());
}

bool holds_network_devices(std::string_view folder) {
  return folder == "net" || folder == "infiniband";
}

}  // namespace

NetworkNames::NetworkNames(const TreeEntries& entries, Pseudonyms& names) {
  constexpr std::size_t shortest_telling_name = 3;
  const std::string host = short_host_name(entries);
  for (const auto& [path, entry] : entries) {
    const auto parts = split(path, '/');
    if (parts.size() != 4 || !path.starts_with("sys/class/") || !holds_network_devices(parts[2])) {
      continue;
    }
    const std::string_view name = parts[3];
    // A VLAN is often named after its interface.
    const std::string stem = path.substr(0, path.find('.'));
    const bool is_vlan = stem != path && entries.contains(stem) &&
                         parse_number(split(name, '.').back()) &&
                         !stand_ins_.contains(split(name, '.').front());
    const bool is_virtual = entry.content.find("/virtual/") != std::string::npos;
    const bool names_host =
        host.size() >= shortest_telling_name && to_lower(name).find(host) != std::string::npos;
    if (!is_common_interface(name) && (names_host || (is_virtual && !is_vlan))) {
      stand_ins_.emplace(name, names.name("net", name));
    }
  }
}

std::string NetworkNames::replaced(std::string_view name) const {
  const auto found = stand_ins_.find(name);
  return found != stand_ins_.end() ? found->second : std::string{name};
}

std::string NetworkNames::in_path(std::string_view path) const {
  std::string_view folder;
  return join(split(path, '/'), "/", [&](std::string_view name) {
    if (holds_network_devices(std::exchange(folder, name))) return replaced(name);
    for (const std::string_view prefix : {"upper_", "lower_"}) {
      if (name.starts_with(prefix))
        return std::string{prefix} + replaced(name.substr(prefix.size()));
    }
    return std::string{name};
  });
}

std::string NetworkNames::in_link(std::string_view path, std::string_view target) const {
  // A link from one interface to another in the same folder is just `../bond0`.
  const bool to_sibling = path.find("/net/") != std::string_view::npos &&
                          target.starts_with("../") && target.rfind('/') == 2;
  return to_sibling ? "../" + replaced(target.substr(3)) : in_path(target);
}

std::string NetworkNames::in_lines(std::string_view text) const {
  return join(split(text, '\n'), "\n", [this](std::string_view line) {
    const std::string_view name = line.substr(0, line.find('\t'));
    return replaced(name).append(line.substr(name.size()));
  });
}

void drop_other_modules(TreeEntries& entries) {
  constexpr std::string_view folder = "sys/module/";
  const auto kept =
      words("nvidia nv_ gdrdrv amd i915 xe mlx ib_ rdma_ efa cxi hfi1 bnxt irdma vfio");
  const auto dropped = std::erase_if(entries, [&](const auto& entry) {
    if (!entry.first.starts_with(folder)) return false;
    const std::string_view name = std::string_view{entry.first}.substr(folder.size());
    return std::ranges::none_of(kept, [&](auto start) { return name.starts_with(start); });
  });
  // `check` takes an empty folder for a source that does not list modules.
  if (dropped != 0) entries.try_emplace(std::string{folder} + "other");
}

void drop_free_text_attributes(TreeEntries& entries) {
  for (auto& [path, entry] : entries) {
    if (!path.ends_with("/current_value")) continue;
    const auto type = entries.find(path.substr(0, path.rfind('/')) + "/type");
    if (type != entries.end() && is_choice_or_number(trim(type->second.content))) continue;
    if (!is_listed(to_lower(trim(entry.content)), "auto disable disabled enable enabled off on"))
      entry.content.clear();
  }
}

std::string common_release(std::string_view release) {
  const auto is_letter = [](char letter) {
    return std::isalpha(static_cast<unsigned char>(letter)) != 0;
  };
  std::string kept;
  while (!release.empty()) {
    const std::size_t letters = std::ranges::find_if_not(release, is_letter) - release.begin();
    const std::string_view word = release.substr(0, std::max<std::size_t>(letters, 1));
    const bool common =
        letters < 2 ||
        is_listed(word,
                  "rc rt el fc uek amzn deb amd arm aarch ppc le generic default lowlatency "
                  "cloud aws azure gcp gke oracle nvidia cray shasta microsoft standard WSL");
    kept += common ? word : "x";
    release.remove_prefix(word.size());
  }
  return kept;
}

}  // namespace locus
