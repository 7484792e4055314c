// Judges a GPU that sysfs shows but its vendor's driver does not list.

#include "gpu/unlisted_gpu.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/warnings.hpp"
#include "gpu/backend.hpp"

namespace locus {
namespace {

constexpr std::string_view no_driver = "no driver";
constexpr std::string_view instead_of = ", not ";

bool is_passthrough(std::string_view driver) {
  return driver.find("vfio") != std::string_view::npos || driver == "pci-stub";
}

}  // namespace

bool has_no_driver(const Gpu& gpu) { return gpu.unusable == no_driver; }

bool has_foreign_driver(const Gpu& gpu) {
  return gpu.unusable.starts_with("bound to ") &&
         gpu.unusable.find(instead_of) != std::string::npos;
}

std::string UnlistedGpu::judge(const FileTree& tree, const PciFunction& function,
                               NodeFacts& facts) const {
  const std::string driver = driver_of(tree, function);
  if (is_passthrough(driver)) return fmt::format("bound to {}, for a virtual machine", driver);
  const bool has_own_driver = std::ranges::count(drivers, driver) != 0;
  // Many tools capture only the PCI tree, which says nothing against the GPU.
  const bool left_out = !others_listed && !tree.has_device_nodes();
  if (left_out || (has_own_driver && reason.empty())) {
    warn(facts.warnings, "source-incomplete",
         "the driver's list of {} GPUs is missing, so each PCI function counts as "
         "one GPU, numbered in PCI order",
         backend_of(vendor).name);
    return {};
  }
  if (has_own_driver) return reason;
  // Virtual functions wait for their guests without a driver.
  if (tree.read_link(function.path("physfn")).empty()) {
    warn(facts.warnings, "gpu-driver",
         "{} GPUs without the {} driver are left out of plans; load it to use them",
         backend_of(vendor).name, join(drivers, " or "));
  }
  return driver.empty() ? std::string{no_driver}
                        : fmt::format("bound to {}{}{}", driver, instead_of, join(drivers, " or "));
}

}  // namespace locus
