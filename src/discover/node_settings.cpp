#include "discover/node_settings.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "gpu/nvidia/driver_files.hpp"
#include "os/pci.hpp"

namespace locus {
namespace {

/// From the kernel's admin-guide/kernel-parameters.txt.
constexpr std::string_view tuning_parameters =
    "amd_iommu amd_pstate cpufreq.default_governor cpuidle.off default_hugepagesz hugepages "
    "hugepagesz idle init_on_alloc intel_idle.max_cstate intel_iommu intel_pstate iommu "
    "iommu.passthrough iommu.strict irqaffinity isolcpus maxcpus mem mitigations nohz nohz_full "
    "nopti nosmt nr_cpus numa numa_balancing pci pcie_acs_override pcie_aspm preempt "
    "processor.max_cstate pti rcu_nocbs spectre_v2 transparent_hugepage";

struct SettingFile {
  const char* trait;
  const char* path;
};

/// Where a trait is listed twice, the first file that can be read tells it.
constexpr std::array setting_files{
    SettingFile{kernel_trait, "proc/sys/kernel/osrelease"},
    SettingFile{machine_trait, "sys/class/dmi/id/product_name"},
    SettingFile{machine_trait, "sys/devices/virtual/dmi/id/product_name"},
    SettingFile{"BIOS version", "sys/class/dmi/id/bios_version"},
    SettingFile{"BIOS version", "sys/devices/virtual/dmi/id/bios_version"},
    SettingFile{"microcode", "sys/devices/system/cpu/cpu0/microcode/version"},
    SettingFile{"SMT control", "sys/devices/system/cpu/smt/control"},
    SettingFile{"CPU frequency driver", "sys/devices/system/cpu/cpu0/cpufreq/scaling_driver"},
    SettingFile{"CPU idle driver", "sys/devices/system/cpu/cpuidle/current_driver"},
    SettingFile{"NUMA balancing", "proc/sys/kernel/numa_balancing"}};

void note_setting(Traits& traits, std::string name, std::string_view value) {
  constexpr std::size_t longest = 256;
  if (!value.empty()) traits.try_emplace(std::move(name), printable(value.substr(0, longest)));
}

/// Quotes protect blanks, and what follows `--` is for init.
std::vector<std::string> kernel_arguments(std::string_view command_line) {
  std::vector<std::string> arguments{""};
  bool quoted = false;
  for (const char character : command_line) {
    if (character == '"') {
      quoted = !quoted;
    } else if (quoted || static_cast<unsigned char>(character) > ' ') {
      arguments.back() += character;
    } else {
      arguments.emplace_back();
    }
  }
  arguments.erase(std::ranges::find(arguments, "--"), arguments.end());
  return arguments;
}

/// The kernel takes dashes and underscores in a name for the same.
std::string parameter_of(std::string_view argument) {
  std::string name{argument.substr(0, argument.find('='))};
  std::ranges::replace(name, '-', '_');
  return name;
}

void read_kernel_arguments(const FileTree& tree, Traits& traits) {
  const auto line = tree.read(kernel_arguments_file);
  if (!line) return;
  std::map<std::string, std::vector<std::string>, std::less<>> given;
  for (const std::string& argument : kernel_arguments(*line)) {
    const std::size_t sign = argument.find('=');
    given[parameter_of(argument)].push_back(sign == std::string::npos ? "set"
                                                                      : argument.substr(sign + 1));
  }
  for (const std::string_view name : words(tuning_parameters)) {
    const auto values = given.find(name);
    note_setting(traits, fmt::format("kernel argument {}", name),
                 values == given.end() ? "unset" : join(values->second, " "));
  }
}

void read_processor_settings(const FileTree& tree, Traits& traits) {
  const std::string cpu = tree.read_start("proc/cpuinfo").value_or("");
  const std::string_view microcode = field(cpu, "microcode");
  note_setting(traits, "microcode", trim(microcode.substr(microcode.find(':') + 1)));
  if (const auto off = read_number(tree, "sys/devices/system/cpu/intel_pstate/no_turbo"))
    note_setting(traits, "turbo", *off != 0 ? "off" : "on");
  if (const auto boost = read_number(tree, "sys/devices/system/cpu/cpufreq/boost"))
    note_setting(traits, "turbo", *boost != 0 ? "on" : "off");
  // always [madvise] never
  const std::string modes = read_line(tree, "sys/kernel/mm/transparent_hugepage/enabled");
  if (const auto parts = split(modes, '['); parts.size() == 2)
    note_setting(traits, "transparent huge page mode", split(parts[1], ']').front());
}

/// Those that tell one machine from its twin, or tell of the site.
bool is_personal_attribute(std::string_view name) {
  const std::string lower = to_lower(name);
  return std::ranges::any_of(
      words("addr asset bootorder bootseq http iscsi name owner passw pwd pxe serial servicetag "
            "svctag url uuid vlan"),
      [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

/// See the kernel's ABI/testing/sysfs-class-firmware-attributes. Some drivers give no `type`.
void read_bios_attributes(const FileTree& tree, Traits& traits) {
  const std::string top = "sys/class/firmware-attributes";
  for (const std::string& driver : tree.list(top)) {
    const std::string folder = fmt::format("{}/{}/attributes", top, driver);
    for (const std::string& name : tree.list(folder)) {
      if (is_personal_attribute(name)) continue;
      const std::string type = read_line(tree, fmt::format("{}/{}/type", folder, name));
      if (!type.empty() && !is_choice_or_number(type)) continue;
      note_setting(traits, "BIOS setting " + printable(name),
                   read_line(tree, fmt::format("{}/{}/current_value", folder, name)));
    }
  }
}

/// `NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release Build ...`
void read_nvidia_settings(const FileTree& tree, Traits& traits) {
  const std::string line = read_nvidia_driver(tree);
  for (const std::string_view word : words(line)) {
    const auto parts = split(word, '.');
    if (parts.size() > 1 && parse_number(parts.front()))
      note_setting(traits, "NVIDIA driver version", word);
  }
  note_setting(traits, "NVIDIA driver version", read_line(tree, "sys/module/nvidia/version"));
  if (line.empty()) return;
  note_setting(traits, "NVIDIA kernel module",
               line.find(" Open ") != std::string::npos ? "open" : "proprietary");
}

Traits read_driver_settings(const FileTree& tree, const PciAddress& address) {
  Traits traits;
  const std::string driver = link_name(tree, pci_file(address, "driver"));
  note_setting(traits, "driver", driver);
  if (!driver.empty() && driver != "nvidia") {
    note_setting(traits, "driver version",
                 read_line(tree, fmt::format("sys/module/{}/version", driver)));
  }
  return traits;
}

Traits read_gpu_settings(const FileTree& tree, const PciAddress& address) {
  Traits traits = read_driver_settings(tree, address);
  note_setting(traits, "VBIOS version", read_line(tree, pci_file(address, "vbios_version")));
  const std::string information =
      tree.read(fmt::format("proc/driver/nvidia/gpus/{}/information", address.to_string()))
          .value_or("");
  // NVIDIA's driver writes question marks for a GPU that it has not started.
  const std::string_view version = field(information, "Video BIOS:");
  if (version.find('?') == std::string_view::npos) note_setting(traits, "VBIOS version", version);
  return traits;
}

Traits read_nic_settings(const FileTree& tree, const Nic& nic, const PciAddress& address) {
  Traits traits = read_driver_settings(tree, address);
  if (!nic.rdma_device.empty()) {
    const std::string folder = "sys/class/infiniband/" + nic.rdma_device;
    note_setting(traits, "firmware version", read_line(tree, folder + "/fw_ver"));
    note_setting(traits, "board id", read_line(tree, folder + "/board_id"));
  }
  if (!nic.interfaces.empty()) {
    note_setting(traits, "MTU",
                 read_line(tree, fmt::format("sys/class/net/{}/mtu", nic.interfaces.front().name)));
  }
  return traits;
}

}  // namespace

bool is_choice_or_number(std::string_view type) {
  return type == "enumeration" || type == "integer";
}

std::string tuning_arguments(std::string_view command_line) {
  const auto wanted = words(tuning_parameters);
  std::vector<std::string> arguments = kernel_arguments(command_line);
  std::erase_if(arguments, [&](const std::string& argument) {
    return std::ranges::count(wanted, parameter_of(argument)) == 0;
  });
  return join(arguments, " ") + '\n';
}

NodeSettings read_node_settings(const FileTree& tree, const Topology& topology) {
  NodeSettings settings;
  for (const auto& [trait, path] : setting_files)
    note_setting(settings.of_node, trait, read_line(tree, path));
  read_kernel_arguments(tree, settings.of_node);
  read_processor_settings(tree, settings.of_node);
  read_bios_attributes(tree, settings.of_node);
  read_nvidia_settings(tree, settings.of_node);

  auto& devices = settings.of_devices;
  for (const Gpu& gpu : topology.gpus()) {
    if (gpu.at.address && !devices.contains(*gpu.at.address))
      devices[*gpu.at.address] = read_gpu_settings(tree, *gpu.at.address);
  }
  for (const Nic& nic : topology.nics()) {
    if (nic.at.address && !nic.physical_function)
      devices[*nic.at.address] = read_nic_settings(tree, nic, *nic.at.address);
  }
  // A capture can lack all links to drivers.
  if (std::ranges::any_of(devices, [](auto& entry) { return entry.second.contains("driver"); })) {
    for (auto& [address, traits] : devices) note_setting(traits, "driver", "none");
  }
  return settings;
}

}  // namespace locus
