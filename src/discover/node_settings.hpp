// The versions and settings in which nodes of the same hardware can differ.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "locus/model/topology.hpp"
#include "os/file_tree.hpp"

namespace locus {

/// Values by a name for people, such as "BIOS version". What the source lacks is left out.
using Traits = std::map<std::string, std::string, std::less<>>;

struct NodeSettings {
  Traits of_node;
  std::map<PciAddress, Traits> of_devices;  ///< GPUs and NICs
};

inline constexpr const char* kernel_trait = "kernel release";
inline constexpr const char* machine_trait = "machine model";
inline constexpr const char* kernel_arguments_file = "proc/cmdline";

/// Reads only through the tree.
NodeSettings read_node_settings(const FileTree& tree, const Topology& topology);

/// The arguments of the kernel's command line that bear on speed, as such a line. The others name
/// disks, servers and accounts.
std::string tuning_arguments(std::string_view command_line);

/// Whether a BIOS attribute with this `type` is a choice or a number. Any other is free text.
bool is_choice_or_number(std::string_view type);

}  // namespace locus
