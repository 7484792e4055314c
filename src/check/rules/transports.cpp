// Settings that give a communication library a missing NIC, a far one, or none.

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "check/nic_settings.hpp"
#include "model/names.hpp"

namespace locus::check {
namespace {

constexpr Rule transport_nic_absent{
    "transport-nic-absent", Severity::error,
    "A library's setting names a NIC or port that is missing, down or unusable.",
    "The library fails to start, or falls back to a slower network.",
    "Unset the variable, or take the names from `locus show`."};
constexpr Rule transport_nic_far{
    "transport-nic-far", Severity::warning,
    "A library's setting leaves out the NICs nearest to a visible GPU or, without one, to the "
    "job's CPUs.",
    "Messages take a longer path than they need to, and share a NIC.",
    "Unset the variable and start ranks with `locus run` or `locus exec`, or use what "
    "`locus nic` names."};
constexpr Rule transport_bypassed{
    "transport-bypassed", Severity::warning,
    "A setting leaves out the whole RDMA fabric, as NCCL_IB_DISABLE=1 and UCX_TLS=tcp do, or "
    "NCCL_P2P_DISABLE=1 is set for linked GPUs.",
    "Traffic takes a much slower way than the node has.",
    "Unset the variable, unless it works around a known fault."};
constexpr std::array transports_rules{&transport_nic_absent, &transport_nic_far,
                                      &transport_bypassed};

/// Empty if the NIC can serve as the pattern asks.
std::string obstacle_to(const NicPattern& pattern, Naming naming, const Nic& nic) {
  // An interface works without the RDMA device beside it.
  const bool by_ip = naming == Naming::interface && !active_ports(nic).empty();
  if (!nic.unusable.empty() && !by_ip) return fmt::format("is unusable: {}", nic.unusable);
  const std::vector<NicPort> ports = active_ports(nic);
  if (!pattern.port || nic.ports.empty()) return "";
  return std::ranges::count(ports, *pattern.port, &NicPort::number) != 0 ? "" : "is no active port";
}

/// Whether it names something that is no NIC's: a loopback, VLAN or software RDMA device.
bool names_virtual_device(const Node& node, const NicPattern& pattern) {
  if (!node.health) return false;
  return std::ranges::any_of(node.health->network_names, [&](const std::string& name) {
    return pattern.fits(name) && std::ranges::none_of(node.topology.nics(), [&](const Nic& nic) {
             return names_nic({.name = name}, Naming::either, nic);
           });
  });
}

/// Whether a name that the source lacks is one that the node lacks.
bool lists_all_names(const Node& node, const NicPattern& pattern, Naming naming) {
  if (node.health) return !node.health->network_names.empty();
  if (!lists_all_devices(node)) return false;
  const bool maybe_interface =
      naming == Naming::interface || (naming == Naming::either && !pattern.port);
  return !maybe_interface && std::ranges::any_of(node.topology.nics(), [](const Nic& nic) {
    return !nic.rdma_device.empty() || !nic.cxi_device.empty();
  });
}

std::string may_lack_names(const NicSetting& setting) {
  return fmt::format("the source may lack the names in {}", setting.text);
}

/// Reports the entries that give the library nothing, and returns the NICs of the others. Nothing
/// if it may name a NIC that the source lacks.
std::optional<NicList> check_nic_names(const Node& node, const NicSetting& setting,
                                       Report& report) {
  bool all_known = true;
  std::set<const Nic*> named;
  std::vector<std::string> faults;
  DeviceNames faulty;
  for (const NicPattern& pattern : setting.patterns) {
    std::string fault = "is not on this node";
    bool known = lists_all_names(node, pattern, setting.naming);
    bool serves = names_virtual_device(node, pattern);
    for (const Nic& nic : node.topology.nics()) {
      if (!names_nic(pattern, setting.naming, nic)) continue;
      known = true;
      fault = obstacle_to(pattern, setting.naming, nic);
      if (fault.empty()) named.insert(&nic);
      serves = serves || fault.empty();
    }
    all_known = all_known && known;
    if (!known) {
      report.skip(transport_nic_absent, may_lack_names(setting));
    } else if (!serves) {
      faults.push_back(fmt::format("{} {}", quote(pattern.text), fault));
      faulty.push_back(printable(pattern.name));
    }
  }
  const bool enough = setting.offers_choice &&
                      (setting.has_address_range || faults.size() < setting.patterns.size());
  if (!faults.empty() && !enough) {
    report.find(transport_nic_absent, fmt::format("{}: {}", setting.text, some_of(faults)), faulty);
  }
  if (!all_known) return std::nullopt;
  return NicList{named.begin(), named.end()};
}

/// Only steps that cost: leaving the switches, the NUMA node or the package.
bool is_farther(PathKind path, PathKind best) {
  return path > std::max(best, best <= PathKind::pcie_switches ? PathKind::pcie_switches
                                                               : PathKind::numa_node);
}

void check_nic_distance(const Topology& topology, const GpuList& gpus, const NicSetting& setting,
                        const NicList& chosen, Report& report) {
  const NicList fabric = fabric_among(usable_nics(topology));
  if (chosen.empty() || fabric.empty()) return;
  std::string example;
  const auto is_far = [&](const auto& from, const auto& path_to) {
    const Nic& used = *nearest_nics(topology, chosen, from).front();
    const Nic& best = *nearest_nics(topology, fabric, from).front();
    if (!is_farther(path_to(used), path_to(best))) return false;
    if (!is_placed(topology, used.at)) {
      report.skip(transport_nic_far, "the locality of some devices is unknown");
      return false;
    }
    if (example.empty()) {
      example = fmt::format("{}: {}, against {}: {}", used.name, describe(path_to(used)), best.name,
                            describe(path_to(best)));
    }
    return true;
  };
  GpuList far;
  for (const Gpu* gpu : gpus) {
    const auto path_to = [&](const Nic& nic) {
      return path_between(topology, gpu->at, nic.at).kind;
    };
    if (!gpu->pins.nics && is_far(gpu->at, path_to)) far.push_back(gpu);
  }
  const CpuSet& cpus = topology.allowed_cpus();
  const auto from_cpus = [&](const Nic& nic) { return paths_from(topology, cpus, nic.at).least; };
  if (gpus.empty() ? !is_far(cpus, from_cpus) : far.empty()) return;
  report.find(transport_nic_far,
              fmt::format("{} leaves out the NICs nearest to {}; {}", setting.text,
                          gpus.empty() ? label_of(cpus) : label_of(far), example),
              names_of(far));
}

/// UCX's names for RDMA transports start with these.
bool leaves_only_tcp(std::string_view ucx_tls) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(
        split(ucx_tls, ','), [&](std::string_view name) { return trim(name).starts_with(start); });
  };
  return !ucx_tls.starts_with('^') && has("tcp") &&
         std::ranges::none_of(std::array{"all", "ib", "rc", "ud", "dc", "srd"}, has);
}

void check_switched_off(const Subject& subject, Report& report) {
  const Topology& topology = subject.node.topology;
  const Environment& environment = subject.environment;
  const auto find = [&](std::string_view name, std::string_view what) {
    report.find(transport_bypassed,
                fmt::format("{} turns off {}", describe_setting(subject, name), what));
  };
  if (environment.get("NCCL_P2P_DISABLE") == "1" && !topology.gpu_links().empty())
    find("NCCL_P2P_DISABLE", "the links between GPUs");
  const NicList fabric = rdma_fabric(topology);
  if (fabric.empty()) return;
  const NicKind kind = fabric.front()->kind;
  if (kind != NicKind::infiniband && kind != NicKind::roce) return;
  if (environment.get("NCCL_IB_DISABLE") == "1") find("NCCL_IB_DISABLE", describe(kind));
  if (leaves_only_tcp(environment.get("UCX_TLS").value_or(""))) find("UCX_TLS", describe(kind));
}

/// A list of which no entry works has been reported already.
bool leaves_out_fabric(const Topology& topology, const NicSetting& setting, const NicList& chosen) {
  const NicList fabric = rdma_fabric(topology);
  return !fabric.empty() && (setting.excludes || !chosen.empty()) &&
         std::ranges::count(chosen, fabric.front()->kind, &Nic::kind) == 0;
}

void check_transports(const Subject& subject, Report& report) {
  if (!subject.processes.empty()) return;
  const Node& node = subject.node;
  const Environment& environment = subject.environment;
  const GpuList gpus = gpus_of_job(node.topology, environment);
  for (const NicVariable& variable : nic_variables) {
    const NicSetting setting = read_nic_setting(subject, variable);
    if (setting.patterns.empty()) continue;
    const auto chosen = setting.excludes ? fabric_left_by(node.topology, setting)
                                         : check_nic_names(node, setting, report);
    // Interfaces are mostly named for a library's start-up, where distance does not matter.
    if (variable.naming == Naming::interface) continue;
    if (!chosen) {
      report.skip(transport_nic_far, may_lack_names(setting));
    } else if (leaves_out_fabric(node.topology, setting, *chosen)) {
      report.find(transport_bypassed, setting.text + " leaves out every NIC of the fabric");
    } else {
      check_nic_distance(node.topology, gpus, setting, *chosen, report);
    }
  }
  check_switched_off(subject, report);
}

}  // namespace

constexpr Family transports_family{transports_rules, check_transports};

}  // namespace locus::check
