#include "snapshot/snapshot.hpp"

#include <fnmatch.h>

#include <array>
#include <utility>

#include <fmt/format.h>

#include "discover/health.hpp"
#include "discover/ip_interfaces.hpp"
#include "discover/node_settings.hpp"
#include "discover/open_source.hpp"
#include "os/input.hpp"
#include "snapshot/recording_tree.hpp"

namespace locus {
namespace {

/// Paths as a shell would match them. `files` is a list with blanks.
struct SpareFiles {
  std::string_view folder;
  std::string_view files;
};

/// What discovery can skip today, and another version or a person may want. An identifier in any
/// of these needs a rule in anonymize.cpp.
constexpr std::array spare_files{
    SpareFiles{"sys/devices/system/cpu", "online possible present isolated nohz_full"},
    SpareFiles{"sys/devices/system/cpu/cpu[0-9]*", "online cpu_capacity"},
    SpareFiles{"sys/devices/system/cpu/cpu[0-9]*/topology",
               "*_id *_siblings die_cpus_list cluster_cpus_list *_siblings_list"},
    SpareFiles{"sys/devices/system/cpu/cpu[0-9]*/cache/index*",
               "level type size shared_cpu_list shared_cpu_map"},
    SpareFiles{"sys/devices/system/node", "online possible has_*"},
    SpareFiles{"sys/devices/system/node/node[0-9]*", "cpulist cpumap access*/initiators/node*"},
    SpareFiles{"sys/bus/pci/devices/*",
               "class vendor device subsystem_vendor subsystem_device revision numa_node "
               "local_cpulist local_cpus max_link_speed max_link_width driver physfn iommu_group"},
    SpareFiles{"sys/class/net/*", "type operstate mtu dev_port phys_port_name master device"},
    SpareFiles{"sys/class/infiniband/*",
               "node_guid sys_image_guid node_desc node_type hca_type fw_ver device"},
    SpareFiles{"sys/class/infiniband/*/ports/*", "state phys_state rate link_layer"},
    SpareFiles{"sys/class/kfd/kfd/topology/nodes/*",
               "properties name io_links/*/properties mem_banks/*/properties"},
    SpareFiles{"proc/driver/nvidia/gpus/*", "information numa_status"}};

constexpr std::array spare_nodes{"dev/nvidia[0-9]*", "dev/nvidiactl",    "dev/nvidia-uvm",
                                 "dev/kfd",          "dev/dri/renderD*", "dev/infiniband/uverbs*",
                                 "dev/cxi*",         "dev/dxg"};

/// A name without a wildcard is not looked for.
std::vector<std::string> paths_matching(const FileTree& tree, std::string_view pattern) {
  std::vector<std::string> paths{""};
  for (const std::string_view part : split(pattern, '/')) {
    const std::string wanted{part};
    const bool is_plain = part.find('*') == std::string_view::npos;
    for (const std::string& folder : std::exchange(paths, {})) {
      for (const std::string& name : is_plain ? std::vector{wanted} : tree.list(folder)) {
        if (::fnmatch(wanted.c_str(), name.c_str(), 0) != 0) continue;
        paths.push_back(path_in(folder, name));
      }
    }
  }
  return paths;
}

void record_spares(const FileTree& source, const RecordingTree& recorder) {
  for (const auto& [folder, files] : spare_files) {
    for (const std::string_view file : words(files)) {
      for (const std::string& path : paths_matching(source, fmt::format("{}/{}", folder, file))) {
        recorder.read(path);
      }
    }
  }
  for (const char* pattern : spare_nodes) {
    for (const std::string& node : paths_matching(source, pattern)) recorder.access(node);
  }
}

/// These files say much more than where a process may run, and on which CPU model and kernel.
void trim_process_files(TreeEntries& entries) {
  if (const auto line = entries.find(kernel_arguments_file); line != entries.end()) {
    line->second.content = tuning_arguments(line->second.content);
  }
  if (const auto status = entries.find("proc/self/status"); status != entries.end()) {
    std::string& text = status->second.content;
    text = lines_starting_with(text, {"Cpus_allowed", "Mems_allowed"});
  }
  if (const auto cpus = entries.find("proc/cpuinfo"); cpus != entries.end()) {
    std::string& text = cpus->second.content;
    if (const std::size_t end = text.find("\n\n"); end != std::string::npos) text.resize(end + 1);
  }
}

/// Plans depend on which interfaces have an address, but not on any address.
void note_ip_interfaces(const Topology& topology, TreeEntries& entries) {
  // proc/net can be a link to proc/self/net, or to a process's folder.
  std::erase_if(entries, [](const auto& entry) {
    return entry.first.starts_with("proc/") && entry.first.find("/net/") != std::string::npos;
  });
  IpInterfaces with_ip;
  for (const Nic& nic : topology.nics()) {
    for (const NetInterface& interface : nic.interfaces) {
      if (!interface.has_ip) continue;
      if (!with_ip) with_ip.emplace();
      const std::string& holder = interface.master.empty() ? interface.name : interface.master;
      if (*interface.has_ip) with_ip->insert(holder);
    }
  }
  if (!with_ip) return;
  entries.try_emplace("proc");
  entries["proc/net"] = {};
  entries[routes_file] = {EntryKind::file, blank_routes(*with_ip)};
}

void require_readable(std::string_view packed) {
  try {
    read_tarball(packed);
  } catch (const BadInput&) {
    throw Unsatisfiable{
        "a snapshot of this machine would be past the limits of --from; save the output of `locus "
        "discover` instead"};
  }
}

}  // namespace

std::string take_snapshot(const std::optional<std::string>& from, Identifiers identifiers) {
  const OpenedSource opened = open_source({.from = from}, Detail::full);
  const std::string name = name_of_input(from.value_or("/"));
  if (!opened.tree) {
    throw BadInput{fmt::format(
        "{} describes a machine but holds none of its files; give a folder or a tarball with sys/",
        name)};
  }
  CaptureNotes notes{.affinity = opened.affinity, .nvml = opened.nvml};
  Recording recording;
  const RecordingTree recorder{*opened.tree, recording};
  discover_tree(recorder, replay_options(notes, name, Detail::placement));
  read_health(recorder, discover_tree(recorder, replay_options(notes, name, Detail::full)));
  read_node_settings(recorder, opened.topology);
  record_spares(*opened.tree, recorder);

  TreeEntries entries = std::move(recording.entries);
  notes.denied_nodes = std::move(recording.denied_nodes);
  trim_process_files(entries);
  note_ip_interfaces(opened.topology, entries);
  if (identifiers == Identifiers::replaced) anonymize(entries, notes);
  entries[capture_notes_file] = {EntryKind::file, to_json(notes)};
  std::string packed = write_tarball(entries);
  require_readable(packed);
  return packed;
}

}  // namespace locus
