#include "discover/health.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "gpu/nvidia/driver_files.hpp"
#include "os/pci_config.hpp"

namespace locus {
namespace {

std::string function_file(std::string_view address, std::string_view file) {
  return fmt::format("sys/bus/pci/devices/{}/{}", address, file);
}

/// `16.0 GT/s PCIe` or `Unknown`. A function without a link of its own has 0, 63 or 255 lanes.
PcieRate read_pcie_rate(const FileTree& tree, std::string_view address, std::string_view which) {
  constexpr unsigned widest = 32;
  const std::string stem = function_file(address, which);
  const std::string text = read_line(tree, stem + "_link_speed");
  const auto speed = parse_number<double>(split(text, ' ').front());
  const auto lanes = read_number(tree, stem + "_link_width");
  PcieRate rate;
  if (speed > 0 && std::isfinite(*speed)) rate.gigatransfers = speed;
  if (lanes > 0U && lanes <= widest) rate.lanes = lanes;
  return rate;
}

/// The kernel gives a user only the first 64 bytes.
std::optional<bool> acs_redirects_in(std::string_view config) {
  constexpr std::size_t whole = 4096;
  constexpr std::size_t first = 0x100;
  constexpr unsigned redirecting = 0x04 | 0x08 | 0x20;  // requests, completions, egress control
  if (config.size() < whole || little_endian_word(config, first) == UINT32_MAX) return std::nullopt;
  for (const auto& [id, offset] : extended_capabilities(config)) {
    if (id != acs_capability) continue;
    return (little_endian_word(config, offset + 4) >> 16U & redirecting) != 0;
  }
  return false;
}

/// Each file has a line for each kind of error, and a total. Reading a missing register counts as
/// an advisory error or an unsupported request, so healthy devices have those.
PcieErrors read_pcie_errors(const FileTree& tree, std::string_view address) {
  const auto count = [&](std::string_view file, std::string_view total, std::string_view harmless) {
    const std::string text = tree.read(function_file(address, file)).value_or("");
    const auto number = [&](std::string_view key) {
      return parse_number<std::uint64_t>(field(text, key)).value_or(0);
    };
    return number(total) - std::min(number(total), harmless.empty() ? 0 : number(harmless));
  };
  return {.corrected = count("aer_dev_correctable", "TOTAL_ERR_COR ", "NonFatalErr "),
          .uncorrected = count("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL ", "UnsupReq ") +
                         count("aer_dev_fatal", "TOTAL_ERR_FATAL ", "")};
}

PciHealth read_link_end(const FileTree& tree, const std::string& address) {
  return {.vendor = parse_hex<std::uint16_t>(read_line(tree, function_file(address, "vendor"))),
          .current = read_pcie_rate(tree, address, "current"),
          .most = read_pcie_rate(tree, address, "max"),
          .errors = read_pcie_errors(tree, address)};
}

void read_bridges(const FileTree& tree, const Attachment& at, NodeHealth& health) {
  constexpr std::size_t first_in_switch = 2;  // after the host bridge and the root port
  for (std::size_t depth = 1; depth < at.pci_path.size(); ++depth) {
    const std::string& address = at.pci_path[depth];
    if (!PciAddress::parse(address) || health.functions.contains(address)) continue;
    PciHealth& bridge = health.functions[address] = read_link_end(tree, address);
    if (depth < first_in_switch) continue;
    bridge.acs_redirects =
        acs_redirects_in(tree.read(function_file(address, "config")).value_or(""));
  }
}

void read_device_health(const FileTree& tree, const Attachment& at, NodeHealth& health) {
  constexpr std::uint16_t amd = 0x1002;
  if (!at.address || health.functions.contains(at.address->to_string())) return;
  const std::string address = at.address->to_string();
  PciHealth& device = health.functions[address] = read_link_end(tree, address);
  device.tells_numa_node = read_number<int>(tree, function_file(address, "numa_node")).has_value();
  device.is_virtual_function = !tree.read_link(function_file(address, "physfn")).empty();
  if (const auto group = parse_number(link_name(tree, function_file(address, "iommu_group")))) {
    device.iommu_type = read_line(tree, fmt::format("sys/kernel/iommu_groups/{}/type", *group));
  }
  if (device.vendor == amd) {
    device.busy_percent = read_number(tree, function_file(address, "gpu_busy_percent"));
  }
  read_bridges(tree, at, health);
}

std::map<FrequencyPolicy, CpuSet> read_frequency_policies(const FileTree& tree,
                                                          const CpuSet& cpus) {
  std::map<FrequencyPolicy, CpuSet> policies;
  std::optional<std::string> driver;  // the kernel has only one
  for (const CpuId cpu : cpus.ids()) {
    const auto read = [&](std::string_view file) {
      return read_line(tree,
                       fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu.value, file));
    };
    FrequencyPolicy policy{.governor = read("scaling_governor")};
    if (policy.governor.empty()) continue;
    if (!driver) driver = read("scaling_driver");
    policy.driver = *driver;
    if (policy.governor == "powersave") policy.preference = read("energy_performance_preference");
    policies[policy].insert(cpu);
  }
  return policies;
}

/// Only x86 has the CPU flag; elsewhere the emulated bridges give a hypervisor away.
bool is_virtual_machine(const FileTree& tree, const NodeHealth& health) {
  static constexpr unsigned qemu = 0x1b36;
  static constexpr unsigned vmware = 0x15ad;
  const std::string cpu = tree.read_start("proc/cpuinfo").value_or("");
  return std::ranges::count(words(field(cpu, "flags")), "hypervisor") != 0 ||
         std::ranges::any_of(health.functions, [](const auto& entry) {
           return entry.second.vendor == qemu || entry.second.vendor == vmware;
         });
}

void add_names_in(const FileTree& tree, const std::string& folder, std::set<std::string>& names) {
  for (const std::string& name : tree.list(folder)) names.insert(printable(name));
}

std::set<std::string> read_network_names(const FileTree& tree) {
  std::set<std::string> names;
  for (const char* folder : {"sys/class/net", "sys/class/infiniband"}) {
    if (tree.is_unreadable_folder(folder)) return {};
    add_names_in(tree, folder, names);
  }
  return names;
}

}  // namespace

NodeHealth read_health(const FileTree& tree, const Topology& topology) {
  NodeHealth health{.kernel_release = read_line(tree, "proc/sys/kernel/osrelease")};
  for (const Gpu& gpu : topology.gpus()) read_device_health(tree, gpu.at, health);
  for (const Nic& nic : topology.nics()) {
    read_device_health(tree, nic.at, health);
    if (nic.rdma_device.empty()) continue;
    for (const NicPort& port : nic.ports)
      health.ports[{nic.rdma_device, port.number}] = read_port_health(tree, nic, port);
  }
  health.virtual_machine = is_virtual_machine(tree, health);
  add_names_in(tree, "sys/module", health.modules);
  for (const char* parent : {"sys/kernel/mm", "sys/kernel", "sys"}) {  // by the module's version
    add_names_in(tree, fmt::format("{}/memory_peers", parent), health.memory_peers);
  }
  health.lists_pci = !tree.list("sys/bus/pci/devices").empty();
  health.network_names = read_network_names(tree);
  health.virtual_interfaces = read_virtual_interfaces(tree);
  health.chassis_type = read_number(tree, "sys/class/dmi/id/chassis_type");
  health.frequency_policies = read_frequency_policies(tree, topology.cpus());
  health.nvidia_driver = read_nvidia_driver(tree);
  return health;
}

}  // namespace locus
