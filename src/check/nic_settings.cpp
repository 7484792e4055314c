#include "check/nic_settings.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace locus::check {

NicSetting read_nic_setting(const Subject& subject, const NicVariable& variable) {
  std::string_view value = subject.environment.get(variable.name).value_or("");
  NicSetting setting{variable.naming, describe_setting(subject, variable.name)};
  setting.offers_choice = variable.naming == Naming::interface && !variable.needs_all;
  setting.has_address_range = value.find('/') != std::string_view::npos;
  setting.excludes = value.starts_with('^');
  if (setting.excludes) value.remove_prefix(1);
  const bool exact = value.starts_with('=');
  if (exact) value.remove_prefix(1);
  for (const std::string_view part : split(value, ',')) {
    const std::string_view entry = trim(part);
    if (entry.empty() || entry == "all" || entry.find('/') != std::string_view::npos) continue;
    const auto fields = split(entry, ':');
    NicPattern pattern{
        std::string{entry}, std::string{fields.front()}, {}, variable.by_prefix && !exact};
    if (fields.size() > 1 && variable.naming != Naming::interface)
      pattern.port = parse_number(fields[1]);
    if (variable.naming == Naming::hfi_unit) {
      if (!parse_number(entry)) continue;
      pattern.name = fmt::format("hfi1_{}", entry);
    }
    setting.patterns.push_back(std::move(pattern));
  }
  return setting;
}

bool names_nic(const NicPattern& pattern, Naming naming, const Nic& nic) {
  const bool as_device = pattern.fits(nic.rdma_device) || pattern.fits(nic.cxi_device);
  const bool as_interface = std::ranges::any_of(nic.interfaces, [&](const NetInterface& each) {
    return pattern.fits(each.name) || pattern.fits(each.master);
  });
  if (naming == Naming::either) return as_device || as_interface;
  return naming == Naming::interface ? as_interface : as_device;
}

NicList fabric_left_by(const Topology& topology, const NicSetting& setting) {
  NicList nics = fabric_among(usable_nics(topology));
  if (setting.patterns.empty()) return nics;
  std::erase_if(nics, [&](const Nic* nic) {
    const auto decides = [&](const NicPattern& pattern) {
      const bool whole = !pattern.port || nic->ports.size() < 2;
      return names_nic(pattern, setting.naming, *nic) && (whole || !setting.excludes);
    };
    return std::ranges::any_of(setting.patterns, decides) == setting.excludes;
  });
  return nics;
}

}  // namespace locus::check
