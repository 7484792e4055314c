// A node against a known-good one of its kind.

#include <algorithm>

#include <fmt/format.h>

#include "check/profile.hpp"
#include "render/outline.hpp"

namespace locus::check {
namespace {

constexpr Rule unlike_expected{
    "unlike-expected", Severity::warning, "The node differs from the one that --expect names.",
    "Jobs run differently here than on the known-good node.",
    "Repair the node or, if the change is meant, take a new snapshot to compare with."};
constexpr std::array expected_rules{&unlike_expected};

class Comparison {
 public:
  Comparison(const Profile& ours, const Profile& good, Report& report)
      : ours_{ours}, good_{good}, report_{report} {}

  void run() {
    compare("this node", {}, ours_.hardware, good_.hardware);
    const bool anonymized = ours_.is_anonymized || good_.is_anonymized;
    compare("this node", {}, settings_of(ours_, anonymized), settings_of(good_, anonymized),
            some_settings);
    compare_memory();
    compare_devices(ours_.gpus, good_.gpus);
    if (ours_.has_ethernet != good_.has_ethernet) lack("the Ethernet NICs");
    compare_devices(comparable_nics(ours_), comparable_nics(good_));
  }

 private:
  static constexpr std::string_view some_settings = "some versions and settings";

  void lack(std::string_view what) {
    report_.skip(unlike_expected, fmt::format("only one of the sources tells {}", what));
  }

  /// `together` names all the traits at once, where a source lacks some.
  void compare(std::string_view owner, const DeviceNames& devices, const Traits& ours,
               const Traits& good, std::string_view together = {}) {
    Traits either = ours;
    either.insert(good.begin(), good.end());
    if (ours.contains(trait::subnet_prefix) && good.contains(trait::subnet_prefix))
      either.erase(trait::subnet_choice);
    for (const auto& [name, value] : either) {
      const std::string_view expected = value_of(good, name);
      if (!ours.contains(name) || !good.contains(name)) {
        lack(together.empty() ? "the " + name : together);
      } else if (value != expected) {
        report_.find(unlike_expected,
                     fmt::format("{}: {} is {}, expected {}", owner, name, value, expected),
                     devices);
      }
    }
  }

  void compare_memory() {
    for (const auto& [id, expected] : good_.memory) {
      if (expected.of_gpu) continue;
      const auto bytes = memory_on(ours_, id);
      if (!bytes || !expected.bytes) {
        if (bytes != expected.bytes) lack("the memory sizes");
      } else if (!is_like_size(*bytes, *expected.bytes)) {
        report_.find(unlike_expected,
                     fmt::format("NUMA node {}: memory is {}, expected {}", id,
                                 describe_bytes(*bytes), describe_bytes(*expected.bytes)));
      }
    }
  }

  std::vector<Specimen> comparable_nics(const Profile& profile) const {
    std::vector<Specimen> nics = profile.nics;
    if (!ours_.has_ethernet || !good_.has_ethernet)
      std::erase_if(nics, [](const Specimen& nic) { return nic.is_ethernet; });
    return nics;
  }

  void compare_devices(const std::vector<Specimen>& ours, const std::vector<Specimen>& good) {
    const auto twins = pair_devices(ours, good);
    for (std::size_t index = 0; index < ours.size(); ++index) {
      const Specimen& device = ours[index];
      if (const auto twin = twins[index]) {
        compare(device.label, {device.name}, device.hardware, good[*twin].hardware);
        compare(device.label, {device.name}, device.settings, good[*twin].settings, some_settings);
      } else {
        left_over(device, device.label + " is extra", good_.has_all_devices);
      }
    }
    for (std::size_t index = 0; index < good.size(); ++index) {
      if (std::ranges::count(twins, std::optional{index}) != 0) continue;
      left_over(good[index], fmt::format("the expected {} is missing", good[index].label),
                ours_.has_all_devices);
    }
  }

  void left_over(const Specimen& device, std::string evidence, bool is_certain) {
    if (is_certain) {
      report_.find(unlike_expected, std::move(evidence), {device.name});
    } else {
      report_.skip(unlike_expected, evidence + ", but one source may list only some devices");
    }
  }

  const Profile& ours_;
  const Profile& good_;
  Report& report_;
};

void check_against(const Subject& subject, Report& report) {
  if (!subject.expected) return;
  Comparison{profile_of(subject.node), profile_of(*subject.expected), report}.run();
}

}  // namespace

constexpr Family expected_family{expected_rules, check_against};

}  // namespace locus::check
