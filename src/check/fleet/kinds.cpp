// Sorts a fleet into kinds of node. docs/diagnosis/fleet.md gives the rules.

#include <algorithm>
#include <cstdlib>
#include <set>

#include <fmt/format.h>

#include "check/fleet/peers.hpp"
#include "render/outline.hpp"

namespace locus::check::fleet {
namespace {

/// Processors, memory, GPUs or fabric NICs.
struct Component {
  std::set<std::string> models;  ///< empty if they are unknown
  std::optional<std::uint64_t> amount;
  bool is_partial = false;  ///< the source may list only some
  auto operator<=>(const Component&) const = default;
};

/// What a node was bought as.
struct Design {
  Component gpus, nics, cores, gibibytes, machine;
  auto operator<=>(const Design&) const = default;
};

std::set<std::string> model_in(const Traits& traits, std::string_view name) {
  const std::string model{value_of(traits, name)};
  return model.empty() ? std::set<std::string>{} : std::set{model};
}

Component component_of(const std::vector<Specimen>& devices, bool are_all) {
  Component component{.amount = std::ranges::count(devices, false, &Specimen::is_ethernet),
                      .is_partial = !are_all};
  for (const Specimen& device : devices) {
    if (!device.is_ethernet) component.models.merge(model_in(device.hardware, trait::pci_id));
  }
  return component;
}

Design design_of(const Profile& profile) {
  Design design{.gpus = component_of(profile.gpus, profile.has_all_devices),
                .nics = component_of(profile.nics, profile.has_all_devices),
                .cores = {model_in(profile.hardware, trait::cpu_model),
                          parse_number<std::uint64_t>(value_of(profile.hardware, trait::cores))},
                .machine = {model_in(profile.settings, machine_trait)}};
  std::uint64_t bytes = 0;
  for (const auto& [id, memory] : profile.memory) {
    if (!memory.of_gpu) bytes += memory.bytes.value_or(0);
  }
  if (bytes >> 30U != 0) design.gibibytes.amount = (bytes + (1U << 29U)) >> 30U;
  return design;
}

std::string describe_design(const Design& design) {
  std::vector<std::string> parts{design.machine.models.begin(), design.machine.models.end()};
  const auto add = [&](const Component& component, std::string_view noun) {
    if (!component.amount && component.models.empty()) return;
    if (component.is_partial && component.amount == 0U) return;
    parts.push_back(component.amount ? count_of(*component.amount, noun)
                                     : fmt::format("{}s", noun));
    if (!component.models.empty()) parts.back() += " (" + join(component.models, ", ") + ")";
  };
  add(design.cores, "core");
  if (design.gibibytes.amount) parts.push_back(describe_bytes(*design.gibibytes.amount << 30U));
  add(design.gpus, "GPU");
  add(design.nics, "fabric NIC");
  return parts.empty() ? "hardware that the sources do not tell" : join(parts, ", ");
}

/// How one design departs from another, in numbers of components.
struct Departure {
  unsigned changes = 0;  ///< another model or much more, which no fault brings about
  unsigned losses = 0;   ///< much less
  double distance = 0;   ///< small departures too

  void add(const Component& ours, const Component& theirs, double much) {
    const bool other_model =
        !ours.models.empty() && !theirs.models.empty() &&
        std::ranges::find_first_of(ours.models, theirs.models) == ours.models.end();
    const auto own = static_cast<double>(ours.amount.value_or(0));
    const auto other = static_cast<double>(theirs.amount.value_or(0));
    const bool differs = ours.amount && theirs.amount && ours.amount != theirs.amount;
    if (other_model || (differs && own >= much * other)) {
      ++changes;
    } else if (differs && other >= much * own) {
      ++losses;
    }
    if (other_model) distance += 1;
    if (differs) distance += std::abs(own - other) / std::max(own, other);
  }
};

Departure departure_of(const Design& ours, const Design& theirs) {
  constexpr double many_devices = 2;
  constexpr double much = 1.4;  // below the step from 256 to 384 GiB
  Departure departure;
  departure.add(ours.gpus, theirs.gpus, many_devices);
  departure.add(ours.nics, theirs.nics, many_devices);
  departure.add(ours.cores, theirs.cores, much);
  departure.add(ours.gibibytes, theirs.gibibytes, much);
  departure.add(ours.machine, theirs.machine, much);
  return departure;
}

struct Batch {
  Design design;  ///< of its first nodes
  std::vector<Twins> twins;
  std::size_t nodes = 0;
};

/// Otherwise a source that tells little would join unlike designs into one.
void fill_gaps(Design& design, const Design& other) {
  for (const auto part :
       {&Design::gpus, &Design::nics, &Design::cores, &Design::gibibytes, &Design::machine}) {
    Component& own = design.*part;
    if (own.models.empty() && own.amount != 0U) own.models = (other.*part).models;
    if (!own.amount) own.amount = (other.*part).amount;
  }
}

bool is_same_design(const Batch& ours, const Batch& theirs) {
  const Departure departure = departure_of(ours.design, theirs.design);
  return departure.changes + departure.losses == 0;
}

/// Whether the smaller batch is more likely odd nodes of the larger than a kind of its own.
bool is_odd_part_of(const Batch& smaller, const Batch& larger) {
  const Departure departure = departure_of(smaller.design, larger.design);
  const bool in_several = departure.changes + departure.losses > 1;
  if (departure.changes > 0) return !in_several && smaller.nodes == 1;
  const bool cpu_only = smaller.design.gpus.amount == 0U && larger.design.gpus.amount > 0U;
  if (cpu_only && in_several) return false;
  const std::size_t least = cpu_only || in_several ? 2 : 3;
  return smaller.nodes < least || smaller.nodes * 10 < larger.nodes;
}

/// From the largest down, each batch joins the nearest earlier one that it `belongs` to.
template <class Belongs>
std::vector<Batch> merge_batches(std::vector<Batch> batches, Belongs belongs) {
  std::ranges::sort(batches, [](const Batch& a, const Batch& b) {
    // Of two equally common designs, the poorer is the one that may have lost something.
    const auto rank = [](const Batch& batch) {
      const Design& own = batch.design;
      return std::tie(batch.nodes, own.gpus.amount, own.nics.amount, own.cores.amount,
                      own.gibibytes.amount, own);
    };
    return rank(a) > rank(b);
  });
  std::vector<Batch> merged;
  for (Batch& batch : batches) {
    Batch* nearest = nullptr;
    const auto distance = [&](const Batch& to) {
      return departure_of(batch.design, to.design).distance;
    };
    for (Batch& other : merged) {
      if (belongs(batch, other) && (!nearest || distance(other) < distance(*nearest)))
        nearest = &other;
    }
    if (nearest) {
      fill_gaps(nearest->design, batch.design);
      nearest->nodes += batch.nodes;
      std::ranges::move(batch.twins, std::back_inserter(nearest->twins));
    } else {
      merged.push_back(std::move(batch));
    }
  }
  return merged;
}

}  // namespace

std::vector<Peers> sort_into_kinds(std::vector<Twins> all) {
  std::ranges::stable_sort(all, std::greater{},
                           [](const Twins& each) { return each.hosts.size(); });
  std::map<Design, Batch> by_design;
  for (Twins& twins : all) {
    const Design design = design_of(*twins.profile);
    Batch& batch = by_design.try_emplace(design, Batch{design}).first->second;
    batch.nodes += twins.hosts.size();
    batch.twins.push_back(std::move(twins));
  }
  std::vector<Batch> batches;
  batches.reserve(by_design.size());
  for (auto& [design, batch] : by_design) batches.push_back(std::move(batch));
  batches = merge_batches(merge_batches(std::move(batches), is_same_design), is_odd_part_of);

  std::vector<Peers> kinds;
  kinds.reserve(batches.size());
  for (Batch& batch : batches)
    kinds.push_back({describe_design(batch.design), std::move(batch.twins), batch.nodes});
  std::ranges::stable_sort(kinds, std::greater{}, &Peers::nodes);
  return kinds;
}

}  // namespace locus::check::fleet
