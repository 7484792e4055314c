// A GID index that a RoCE job has been given. One index serves all NICs, whose tables may differ.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "check/nic_settings.hpp"

namespace locus::check {
namespace {

constexpr Rule gid_index_empty{
    "gid-index-empty", Severity::error,
    "A GID index names an empty slot of a RoCE NIC that the library would use.",
    "The library cannot connect a queue pair on these NICs, and the job fails.",
    "Unset the variable, so that the library chooses, or take the index from `show_gids`."};
constexpr Rule gid_index_version{
    "gid-index-version", Severity::warning,
    "A GID index names a slot of another RoCE version than the job wants, which is v2 unless it "
    "says otherwise.",
    "RoCE v1 is not routed, and ends that speak different versions cannot connect.",
    "Unset the variable, or give the index that the evidence names."};
constexpr Rule gid_index_unlike{
    "gid-index-unlike", Severity::error,
    "A GID index names different kinds of address, or different RoCE versions, on different NICs.",
    "NICs with different kinds of address cannot connect to each other.",
    "Unset the variable, so that the library chooses for each NIC, or give all of the "
    "interfaces the same kinds of address."};
constexpr std::array gids_rules{&gid_index_empty, &gid_index_version, &gid_index_unlike};

struct GidVariable {
  std::string_view name;
  std::string_view nic_list;  ///< one of nic_variables
  std::string_view version;   ///< asks for a RoCE version; may be empty
};

constexpr std::array gid_variables{
    GidVariable{"NCCL_IB_GID_INDEX", "NCCL_IB_HCA", "NCCL_IB_ROCE_VERSION_NUM"},
    GidVariable{"UCX_IB_GID_INDEX", "UCX_NET_DEVICES"},
    GidVariable{"NVSHMEM_IB_GID_INDEX", "NVSHMEM_HCA_LIST", "NVSHMEM_IB_ROCE_VERSION_NUM"},
    GidVariable{"FI_VERBS_GID_IDX", "FI_VERBS_DEVICE_NAME"},
    GidVariable{"OMPI_MCA_btl_openib_gid_index", "OMPI_MCA_btl_openib_if_include"}};

std::string describe_gid(const RoceGid& gid) {
  constexpr std::array addresses{"a link-local", "an IPv4", "an IPv6"};
  return fmt::format("{} address{}", addresses.at(static_cast<std::size_t>(gid.address)),
                     gid.version ? fmt::format(" for RoCE v{}", *gid.version) : "");
}

/// The slot that most fabrics want: a routable address of this version.
std::optional<unsigned> best_slot(const RdmaPortHealth& port, unsigned version) {
  for (const auto address :
       {RoceGid::Address::ipv4, RoceGid::Address::ipv6, RoceGid::Address::link_local}) {
    for (const auto& [slot, gid] : port.gids) {
      if (gid == RoceGid{address, version}) return slot;
    }
  }
  return std::nullopt;
}

/// NICs by what is said of them.
using NicsByRemark = std::map<std::string, DeviceNames>;

struct GidSurvey {
  NicsByRemark empty;
  NicsByRemark wrong_version;
  NicsByRemark kinds;
  bool incomplete = false;

  void add(const Nic& nic, const RdmaPortHealth& port, unsigned index, unsigned version) {
    const auto best = best_slot(port, version);
    const std::string advice =
        best ? fmt::format("; index {} holds {}", *best, describe_gid(port.gids.at(*best))) : "";
    const auto gid = port.gids.find(index);
    if (gid != port.gids.end()) {
      kinds[describe_gid(gid->second)].push_back(nic.name);
      if (best && gid->second.version.value_or(version) != version)
        wrong_version[describe_gid(gid->second) + advice].push_back(nic.name);
    } else if (port.lists_all_gids || index < port.gid_slots_read) {
      empty["an empty slot" + advice].push_back(nic.name);
    } else {
      incomplete = true;
    }
  }
};

void check_gid_index(const Subject& subject, const GidVariable& variable, unsigned index,
                     Report& report) {
  const Node& node = subject.node;
  const NicSetting list = read_nic_setting(
      subject, *std::ranges::find(nic_variables, variable.nic_list, &NicVariable::name));
  const unsigned version =
      parse_number(subject.environment.get(variable.version).value_or("")).value_or(2);
  GidSurvey survey;
  // NCCL takes no notice of the index on InfiniBand (its ncclIbGetGidIndex).
  for (const Nic* nic : fabric_left_by(node.topology, list)) {
    if (nic->kind != NicKind::roce) continue;
    for (const NicPort& port : active_ports(*nic))
      survey.add(*nic, port_health(node, *nic, port), index, version);
  }
  const std::string setting = describe_setting(subject, variable.name);
  for (const auto& [rule, groups] : {std::pair{&gid_index_empty, &survey.empty},
                                     std::pair{&gid_index_version, &survey.wrong_version}}) {
    for (const auto& [remark, nics] : *groups)
      report.find(*rule, fmt::format("on {}, {} is {}", some_of(nics), setting, remark), nics);
  }
  if (survey.incomplete) report.skip(gid_index_empty, "the source lacks some NICs' GID tables");
  if (survey.kinds.size() < 2) return;
  DeviceNames all;
  for (const auto& [kind, nics] : survey.kinds) all.insert(all.end(), nics.begin(), nics.end());
  report.find(gid_index_unlike,
              fmt::format("{} is {}", setting,
                          join(survey.kinds, ", but ",
                               [](const auto& kind) {
                                 return fmt::format("{} on {}", kind.first, some_of(kind.second));
                               })),
              all);
}

void check_gids(const Subject& subject, Report& report) {
  if (!subject.processes.empty()) return;
  for (const GidVariable& variable : gid_variables) {
    const std::string_view value = trim(subject.environment.get(variable.name).value_or(""));
    // These leave the choice to the library.
    if (value.empty() || value == "-1" || equal_ignoring_case(value, "auto")) continue;
    if (const auto index = parse_number(value)) {
      check_gid_index(subject, variable, *index, report);
    } else {
      report.skip(gid_index_empty,
                  describe_setting(subject, variable.name) +
                      " is no decimal index, so locus cannot tell which slot the library takes");
    }
  }
}

}  // namespace

constexpr Family gids_family{gids_rules, check_gids};

}  // namespace locus::check
