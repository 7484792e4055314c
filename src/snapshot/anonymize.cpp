// Takes the names of a site and its machines out of a recording.
#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/pci_config.hpp"
#include "snapshot/pseudonyms.hpp"
#include "snapshot/site_names.hpp"
#include "snapshot/snapshot.hpp"

namespace locus {
namespace {

constexpr std::string_view cgroup_root = "sys/fs/cgroup/";

/// Passes the value of each line that starts with `key` through `replace`.
template <class Replace>
std::string with_field(std::string_view text, std::string_view key, Replace replace) {
  return join(split(text, '\n'), "\n", [&](std::string_view line) {
    if (!line.starts_with(key)) return std::string{line};
    return fmt::format("{} {}", trim(key), replace(trim(line.substr(key.size()))));
  });
}

/// NVIDIA's open driver names the account and the host that built it: `(root@node17)`.
std::string without_builder(std::string text) {
  for (std::size_t at = 0; (at = text.find('@', at)) != std::string::npos;) {
    const std::size_t start = text.find_last_of("( \n", at) + 1;
    text.erase(start, text.find_first_of(") \n", at) - start);
    at = start;
  }
  return text;
}

/// A PCI function's configuration space can hold its serial number, and whatever a vendor likes.
/// This keeps the standard header, the chain of extended capabilities, and the ACS registers.
std::string without_serial_numbers(std::string_view config) {
  constexpr std::size_t header_bytes = 64;
  std::string kept(config.size(), '\0');
  const auto keep = [&](std::size_t at, std::size_t count) { config.copy(&kept[at], count, at); };
  keep(0, header_bytes);
  for (const auto& [id, offset] : extended_capabilities(config)) {
    keep(offset, id == acs_capability ? 8 : 4);
  }
  return kept;
}

class Anonymizer {
 public:
  explicit Anonymizer(const TreeEntries& entries) : network_{entries, names_} {
    // Interfaces named after their addresses keep their order if they are the first to be named.
    std::vector<std::string_view> paths;
    for (const auto& [path, entry] : entries) {
      if (path.starts_with("sys/class/net/")) paths.push_back(path);
    }
    std::ranges::sort(paths, natural_less);
    for (const std::string_view path : paths) names_.within(path);
    if (const auto groups = entries.find("proc/self/cgroup"); groups != entries.end()) {
      for (const std::string_view line : split(groups->second.content, '\n')) {
        if (const auto fields = split(line, ':'); fields.size() > 2) {
          hierarchies_.emplace(fields[1]);
          for (const std::string_view name : split(fields[1], ',')) hierarchies_.emplace(name);
        }
      }
    }
  }

  std::string path(std::string_view path, const TreeEntry& entry) {
    if (!path.starts_with(cgroup_root)) return names_.within(network_.in_path(path));
    const std::size_t end = entry.kind == EntryKind::file ? path.rfind('/') : path.size();
    if (end < cgroup_root.size()) return std::string{path};
    const std::string_view group = path.substr(cgroup_root.size(), end - cgroup_root.size());
    return fmt::format("{}{}{}", cgroup_root, cgroup_path(group), path.substr(end));
  }

  std::string content(std::string_view path, const TreeEntry& entry) {
    const std::string& text = entry.content;
    if (entry.kind != EntryKind::file) {
      return path.starts_with(cgroup_root) ? cgroup_path(text)
                                           : names_.within(network_.in_link(path, text));
    }
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (trim(text).empty()) return text;
    if (name == "hostname") return fmt::format("{}\n", anonymous_host);
    if (name == "address" || name.ends_with("_guid") ||
        path.find("/gids/") != std::string_view::npos) {
      return names_.hex(text);
    }
    if (name == "route" || name == "ibdev" || name == "parent") {
      return names_.within(network_.in_lines(text));
    }
    if (name == "vpd") return product_data(text);
    if (name == "osrelease") return common_release(text);
    if (name == "node_desc") return description(text);
    if (name == "properties") return kfd_properties(text);
    if (name == "information") return gpu_information(text);
    if (name == "config") return without_serial_numbers(text);
    if (name == "version") return without_builder(text);
    if (name == "cgroup") return cgroup_lines(text);
    if (name == "cpuinfo") {
      return lines_starting_with(
          text, {"vendor_id", "cpu", "model", "microcode", "flags", "CPU ", "Features"});
    }
    return names_.within(text);
  }

  void replace_in(NvmlGpu& gpu) {
    gpu.uuid = gpu_uuid(gpu.uuid);
    for (NvmlMigDevice& device : gpu.mig_devices) device.uuid = gpu_uuid(device.uuid);
    // The cluster's UUID, a dot, and the clique's number in it.
    const std::size_t dot = std::min(gpu.clique.find('.'), gpu.clique.size());
    gpu.clique.replace(0, dot, names_.hex(gpu.clique.substr(0, dot)));
  }

 private:
  /// `GPU-...`, `MIG-...` or `MIG-GPU-.../1/0`. Question marks stand for an unknown one.
  std::string gpu_uuid(std::string_view text) {
    if (text.empty() || text.find('?') != std::string_view::npos) return std::string{text};
    std::size_t start = 0;
    for (const std::string_view prefix : {"MIG-", "GPU-"}) {
      if (text.substr(start).starts_with(prefix)) start += prefix.size();
    }
    const std::size_t end = std::min(text.find('/'), text.size());
    return fmt::format("{}{}{}", text.substr(0, start),
                       names_.uuid(text.substr(start, end - start)), text.substr(end));
  }

  std::string gpu_information(std::string_view text) {
    const std::string known = lines_starting_with(
        text, {"Model:", "GPU UUID:", "Video BIOS:", "Bus Type:", "Bus Location:", "Device Minor:",
               "GPU Firmware:", "GPU Excluded:", "Blacklisted:"});
    return with_field(known, "GPU UUID:", [this](std::string_view id) { return gpu_uuid(id); });
  }

  /// The rest is serial numbers, part numbers and whatever a vendor likes.
  std::string product_data(std::string_view bytes) {
    Vpd vpd = parse_vpd(bytes);
    if (!vpd.card_id.empty()) vpd.card_id = names_.name("card", vpd.card_id);
    return vpd_bytes(vpd);
  }

  /// KFD writes in decimal what other files and ROCm write in hex.
  std::string kfd_properties(std::string_view text) {
    const auto replace = [this](std::string_view decimal) {
      const auto id = parse_number<std::uint64_t>(decimal).value_or(0);
      return parse_hex<std::uint64_t>(names_.hex(fmt::format("{:016x}", id))).value_or(0);
    };
    return with_field(with_field(text, "unique_id ", replace), "hive_id ", replace);
  }

  /// Sites put the host's name here. Those of software devices tell them from hardware.
  std::string description(std::string_view text) {
    if (trim(text) == "rxe") return "rxe\n";
    if (trim(text).starts_with("Software iWARP")) return "Software iWARP\n";
    return names_.name("device", trim(text)) + '\n';
  }

  std::string cgroup_path(std::string_view path) {
    return join(split(path, '/'), "/", [this](std::string_view name) {
      const bool stays = name.empty() || name == ".." || hierarchies_.contains(name);
      return stays ? std::string{name} : names_.name("group", name);
    });
  }

  /// `0::/system.slice/slurmstepd.scope/job_4711`
  std::string cgroup_lines(std::string_view text) {
    return join(split(text, '\n'), "\n", [this](std::string_view line) {
      const std::size_t start = line.find(':', line.find(':') + 1) + 1;
      return fmt::format("{}{}", line.substr(0, start), cgroup_path(line.substr(start)));
    });
  }

  Pseudonyms names_;
  NetworkNames network_;
  std::set<std::string, std::less<>> hierarchies_;  ///< of cgroup v1: `cpu,cpuacct`
};

}  // namespace

void anonymize(TreeEntries& entries, CaptureNotes& notes) {
  drop_other_modules(entries);
  drop_free_text_attributes(entries);
  Anonymizer anonymizer{entries};
  for (const auto& [path, entry] : std::exchange(entries, {})) {
    TreeEntry& replaced = entries[anonymizer.path(path, entry)];
    replaced = {entry.kind, anonymizer.content(path, entry)};
  }
  if (!notes.nvml) return;
  for (NvmlGpu& gpu : notes.nvml->gpus) anonymizer.replace_in(gpu);
}

}  // namespace locus
