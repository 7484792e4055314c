// What several rules ask of a node, and how they name its devices.
#pragma once

#include <string>
#include <vector>

#include "check/check.hpp"
#include "core/text.hpp"
#include "gpu/masks.hpp"
#include "gpu/nvidia/nvidia.hpp"
#include "model/device_reach.hpp"

namespace locus::check {

inline bool is_down(const Nic& nic) { return !nic.ports.empty() && active_ports(nic).empty(); }

inline bool is_display_card(const Gpu& gpu) {
  constexpr unsigned vga = 0x0300;
  return gpu.at.ids && gpu.at.ids->device_class == vga;
}

bool has_memory_sizes(const Topology& topology);

/// Whether the source sets out to describe all CPUs and devices. nvidia-smi, NCCL and RAPIDS write
/// only what one job sees or uses; their files, and those made from them, have no cores and no
/// sizes.
bool describes_whole_node(const Topology& topology);

/// Whether no CPU can be missing from it. hwloc drops those outside its cgroup.
bool lists_all_cpus(const Node& node);

/// False for the one node that Topology gives to a source without any.
bool lists_numa_nodes(const Topology& topology);

/// Whether a GPU or NIC that the source lacks is one that the node lacks.
bool lists_all_devices(const Node& node);

/// Whether the source tells of the GPU as its driver does: its parts, and who may open it.
bool knows_drivers_view(const Node& node, const Gpu& gpu);

/// Whether the source names a NUMA node, or only some of the CPUs, as the device's.
bool is_placed(const Topology& topology, const Attachment& device);

/// The first unit of each PCI function.
GpuList gpu_cards(const Topology& topology);

/// The usable fabric, if it is one for GPUDirect: not Ethernet, nor a management card that happens
/// to know RoCE.
NicList rdma_fabric(const Topology& topology);

/// The fabric's NICs, working or not, that a GPU would use if all worked. The others serve
/// storage or management, or nothing.
NicList rail_nics(const Topology& topology);

/// The same for a node whose drivers may have failed, so that what works does not tell the fabric.
NicList intended_rails(const Topology& topology);

/// It is on the PCI bus, and no driver has given it a device.
inline bool has_no_device(const Nic& nic) {
  return nic.rdma_device.empty() && nic.cxi_device.empty() && nic.interfaces.empty();
}

/// RoCE below this rate is management Ethernet.
inline constexpr double slowest_roce_gbps = 40;

/// The device's address without its function; the name if it has no address.
std::string card_of(const Nic& nic);

/// The visible GPUs; under `locus run --gpu-mask all`, the rank's own.
GpuList gpus_of_job(const Topology& topology, const Environment& environment);

/// Null if the source has no such function.
const PciHealth* health_at(const Node& node, const std::string& address);
const PciHealth* health_at(const Node& node, const Attachment& device);
/// Empty if the source has no such port.
const RdmaPortHealth& port_health(const Node& node, const Nic& nic, const NicPort& port);
const NvmlGpu* nvml_of(const Node& node, const Gpu& gpu);

/// Why the PCI tree's state cannot be judged; empty if it can.
std::string why_pci_is_opaque(const Node& node);

/// Grace and its kin, which reach their GPUs over NVLink-C2C.
bool has_nvidia_root_port(const Node& node, const Attachment& device);

/// As in a finding's devices: "gpu3", "mlx5_0".
std::string name_of(const Gpu& gpu);
inline std::string name_of(const Nic& nic) { return nic.name; }

template <class Device>
DeviceNames names_of(const std::vector<const Device*>& devices) {
  DeviceNames names;
  for (const Device* device : devices) names.push_back(name_of(*device));
  return names;
}

/// "GPU 3 (0000:3b:00.0)", "mlx5_0 (0000:3c:00.0)".
std::string label_of(const Gpu& gpu);
std::string label_of(const Nic& nic);

/// "port 1 of mlx5_0 (0000:3c:00.0)".
std::string label_of(const Nic& nic, const NicPort& port);

/// "CPU 0", "CPUs 0-3".
inline std::string label_of(const CpuSet& cpus) { return name_all("CPU", cpus.numbers()); }

/// "GPUs 0-3".
std::string label_of(const GpuList& gpus);

/// `NAME='value'`, and the file that says so, if it is one.
std::string describe_setting(const Subject& subject, std::string_view variable);

/// Up to eight of them, and how many more there are.
std::string some_of(const std::vector<std::string>& names);

}  // namespace locus::check
