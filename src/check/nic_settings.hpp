// The variables that tell a communication library which NICs to use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "check/common.hpp"

namespace locus::check {

enum class Naming : std::uint8_t { device, interface, either, hfi_unit };

struct NicVariable {
  std::string_view name;
  Naming naming;
  bool by_prefix = false;  ///< unless the value starts with `=`
  bool needs_all = false;  ///< of a list of interfaces, which most libraries choose from
};

inline constexpr std::array nic_variables{
    NicVariable{"UCX_NET_DEVICES", Naming::either},
    NicVariable{"NCCL_IB_HCA", Naming::device, true},
    NicVariable{"NCCL_SOCKET_IFNAME", Naming::interface, true},
    // PyTorch opens a device on each (torch/csrc/distributed/c10d/init.cpp).
    NicVariable{.name = "GLOO_SOCKET_IFNAME", .naming = Naming::interface, .needs_all = true},
    NicVariable{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", Naming::interface, true},
    NicVariable{"NVSHMEM_HCA_LIST", Naming::device},
    NicVariable{"FI_CXI_DEVICE_NAME", Naming::device},
    NicVariable{"FI_EFA_IFACE", Naming::device},
    NicVariable{"FI_VERBS_DEVICE_NAME", Naming::device, true},
    NicVariable{"FI_VERBS_IFACE", Naming::interface, true},
    NicVariable{"FI_TCP_IFACE", Naming::interface},
    NicVariable{"FI_OPX_HFI_SELECT", Naming::hfi_unit},
    NicVariable{"HFI_UNIT", Naming::hfi_unit},
    NicVariable{"OMPI_MCA_btl_openib_if_include", Naming::device},
    NicVariable{"OMPI_MCA_oob_tcp_if_include", Naming::interface},
    NicVariable{"OMPI_MCA_btl_tcp_if_include", Naming::interface},
};

/// `mlx5_0:1`.
struct NicPattern {
  std::string text;
  std::string name;
  std::optional<unsigned> port;
  bool by_prefix = false;

  bool fits(std::string_view other) const {
    return !other.empty() && (by_prefix ? other.starts_with(name) : other == name);
  }
};

struct NicSetting {
  Naming naming;
  std::string text;  ///< as describe_setting gives it
  bool excludes = false;
  bool offers_choice = false;  ///< one entry that works is enough
  bool has_address_range = false;
  std::vector<NicPattern> patterns;
};

/// Leaves out what is no name: `all`, an address range, a rule for choosing an Omni-Path unit.
NicSetting read_nic_setting(const Subject& subject, const NicVariable& variable);

bool names_nic(const NicPattern& pattern, Naming naming, const Nic& nic);

/// The usable NICs of the fabric that the setting leaves to its library.
NicList fabric_left_by(const Topology& topology, const NicSetting& setting);

}  // namespace locus::check
