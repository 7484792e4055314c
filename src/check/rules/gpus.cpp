// GPUs that are lost or have no driver, and NVLinks that are down.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/common.hpp"
#include "gpu/nvidia/nvidia.hpp"
#include "gpu/unlisted_gpu.hpp"

namespace locus::check {
namespace {

constexpr Rule gpu_lost{"gpu-lost", Severity::error,
                        "An NVIDIA GPU has fallen off the bus, or does not answer. A GPU that is "
                        "idle, or hidden from the process, is no finding.",
                        "Jobs cannot use it, and GPU indices may have shifted.",
                        "Look for Xid errors in dmesg, then reset the GPU or reboot."};
constexpr Rule gpu_without_driver{
    "gpu-without-driver", Severity::error,
    "A GPU is on the PCI bus without a driver, or with one that its runtime cannot use, such as "
    "nouveau. GPUs that are passed to a guest and virtual functions are no finding, nor is a "
    "display card with the kernel's own driver.",
    "Jobs cannot use it, and the GPUs after it have shifted their indices.",
    "Load the vendor's kernel module. If it is loaded, dmesg says why it has refused this GPU."};
constexpr Rule gpu_driver_mismatch{"gpu-driver-mismatch", Severity::error,
                                   "NVIDIA's libraries and its kernel module differ in version.",
                                   "CUDA programs may fail to start.",
                                   "Reload NVIDIA's kernel modules, or reboot."};
constexpr Rule nvlink_down{
    "nvlink-down", Severity::error,
    "A GPU has fewer NVLinks up than another of its model, or several SXM modules have none. PCIe "
    "cards without a bridge, and GPUs in MIG mode, are no finding.",
    "Traffic between GPUs is slower, or falls back to PCIe.",
    "See `nvidia-smi nvlink -s`. Reset the GPU; reseat an NVLink bridge; with NVSwitches, "
    "check that the fabric manager runs."};
constexpr std::array gpus_rules{&gpu_lost, &gpu_without_driver, &gpu_driver_mismatch, &nvlink_down};

struct NvlinkCount {
  const Gpu* gpu = nullptr;
  std::size_t up = 0;
  std::size_t inactive = 0;
  bool to_switch = false;
};

/// Without NVML only the links to switches can be counted, as a source may lack a link's far GPU.
std::optional<NvlinkCount> count_nvlinks(const Node& node, const Gpu& gpu) {
  NvlinkCount count{.gpu = &gpu};
  for (const GpuLink& link : node.topology.gpu_links()) {
    if (link.from != gpu.id || link.peer != GpuLinkPeer::nvswitch || !link.count) continue;
    count.to_switch = true;
    count.up = *link.count;
  }
  const NvmlGpu* answer = nvml_of(node, gpu);
  if (!answer) return count.to_switch ? std::optional{count} : std::nullopt;
  count.up = answer->links.size();
  count.inactive = answer->inactive_links;
  return count;
}

/// Inactive links alone prove nothing: a PCIe card may lack its bridge, and an H100 NVL uses 12 of
/// 18. So GPUs of one model are compared with each other.
void judge_nvlinks(const Node& node, const std::vector<NvlinkCount>& alike, Report& report) {
  const NvlinkCount& best = *std::ranges::max_element(alike, {}, &NvlinkCount::up);
  const bool soldered = best.to_switch || is_sxm_module(best.gpu->at.ids, best.gpu->name);
  // A guest may have been given only a part of a board.
  const bool whole_board =
      soldered && alike.size() > 1 && node.health && !node.health->virtual_machine;
  GpuList doubtful;
  for (const NvlinkCount& count : alike) {
    if (count.up < best.up && (count.up > 0 || soldered)) {
      report.find(nvlink_down,
                  fmt::format("{} has {} up, but {} of the same model has {}", label_of(*count.gpu),
                              count_of(count.up, "NVLink"), label_of(*best.gpu), best.up),
                  {name_of(*count.gpu)});
    } else if (count.up == 0 && count.inactive > 0 && whole_board) {
      report.find(
          nvlink_down,
          fmt::format("all {} NVLinks of {} are down", count.inactive, label_of(*count.gpu)),
          {name_of(*count.gpu)});
    } else if (count.inactive > 0) {
      doubtful.push_back(count.gpu);
    }
  }
  if (doubtful.empty()) return;
  report.skip(nvlink_down,
              fmt::format("the inactive links of {} may be so by design; --expect can tell",
                          label_of(doubtful)));
}

void check_nvlinks(const Node& node, Report& report) {
  std::map<std::string, std::vector<NvlinkCount>> by_model;
  GpuList unasked;
  for (const Gpu* gpu : gpu_cards(node.topology)) {
    // MIG mode turns the links off.
    if (gpu->vendor != GpuVendor::nvidia || gpu->lost || has_no_driver(*gpu) ||
        gpu->unit == GpuUnit::mig)
      continue;
    const NvmlGpu* answer = nvml_of(node, *gpu);
    if (!answer) unasked.push_back(gpu);
    if (answer && answer->mig_mode) continue;
    if (const auto count = count_nvlinks(node, *gpu)) by_model[gpu->name].push_back(*count);
  }
  for (const auto& [model, alike] : by_model) judge_nvlinks(node, alike, report);
  if (unasked.empty()) return;
  const std::string why = fmt::format("there is no answer from NVML for {}", label_of(unasked));
  report.skip(nvlink_down, why);
  report.skip(gpu_lost, why);
  if (!node.nvml || node.nvml->status == nvml::library_not_found) {
    report.skip(gpu_driver_mismatch, why);
  }
}

/// Virtual functions wait for their guests without a driver, and a card that only drives a
/// display does well with the kernel's own.
void check_driver(const Node& node, const Gpu& gpu, Report& report) {
  const PciHealth* health = health_at(node, gpu.at);
  if (health && health->is_virtual_function) return;
  if (!has_no_driver(gpu) && (!has_foreign_driver(gpu) || is_display_card(gpu))) return;
  report.find(gpu_without_driver,
              fmt::format("{} is on the PCI bus, but {} {}", label_of(gpu),
                          has_no_driver(gpu) ? "has" : "is", gpu.unusable),
              {name_of(gpu)});
}

void check_gpus(const Subject& subject, Report& report) {
  const Node& node = subject.node;
  for (const Gpu* gpu : gpu_cards(node.topology)) {
    check_driver(node, *gpu, report);
    if (gpu->lost) {
      report.find(
          gpu_lost,
          fmt::format("{} {}", label_of(*gpu), gpu->unusable.empty() ? "is lost" : gpu->unusable),
          {name_of(*gpu)});
    } else if (gpu->vendor != GpuVendor::nvidia) {
      report.skip(gpu_lost, "locus can tell this only of NVIDIA's GPUs");
    }
  }
  if (node.nvml && node.nvml->lost_elsewhere > 0) {
    report.find(gpu_lost, fmt::format("NVML has lost {} whose address it does not tell",
                                      count_of(node.nvml->lost_elsewhere, "GPU")));
  }
  if (node.nvml && node.nvml->status == nvml::version_mismatch) {
    report.find(gpu_driver_mismatch,
                "NVML does not start, as NVIDIA's libraries and kernel module differ in version");
  }
  check_nvlinks(node, report);
}

}  // namespace

constexpr Family gpus_family{.rules = gpus_rules, .run = check_gpus, .is_about_the_node = true};

}  // namespace locus::check
