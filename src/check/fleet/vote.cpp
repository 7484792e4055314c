// Finds what is usual among peers, fact by fact, and who differs from it.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/common.hpp"
#include "check/fleet/fleet.hpp"
#include "check/fleet/peers.hpp"
#include "render/outline.hpp"

namespace locus::check::fleet {
namespace {

constexpr std::string_view presence = "presence";
constexpr std::string_view memory_size = "memory";

/// Where a node differs in the second, a difference in the first tells nothing new.
constexpr auto consequences = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{trait::nic_path, presence},
     {trait::switch_gpus, presence},
     {trait::pcie_bandwidth, trait::pcie_width},
     {trait::pcie_bandwidth, trait::pcie_speed},
     {trait::rate, trait::ports_up},
     {trait::subnet_choice, trait::subnet_prefix},
     {trait::cpus, trait::cores},
     {trait::numa_node, trait::numa_nodes},
     {memory_size, trait::numa_nodes}});

/// The same on all peers.
struct Question {
  enum class About : std::uint8_t { node, numa_node, gpu, nic } about;
  std::size_t index = 0;  ///< a NUMA id, or a position in the roster
  std::string name;
  auto operator<=>(const Question&) const = default;
};

struct Answer {
  Question question;
  std::string value;
  const Specimen* device = nullptr;
  std::optional<std::uint64_t> bytes;  ///< of memory, where like sizes are one answer
};

struct Tally {
  std::string value;
  std::optional<std::uint64_t> bytes;
  std::size_t nodes = 0;

  bool counts(const Answer& answer) const {
    return bytes && answer.bytes ? is_like_size(*answer.bytes, *bytes) : answer.value == value;
  }
};

/// Every GPU, or every NIC, that any of the peers has.
class Roster {
 public:
  Roster(Question::About about, std::vector<Specimen> Profile::* devices, const Peers& peers)
      : about_{about} {
    for (const Twins& twins : peers.twins) {
      const std::vector<Specimen>& own = twins.profile->*devices;
      const auto places = pair_devices(own, all_);
      auto& seated = seats_[twins.profile];
      for (std::size_t index = 0; index < own.size(); ++index) {
        seated[places[index].value_or(all_.size())] = &own[index];
        if (!places[index]) all_.push_back(own[index]);
      }
    }
  }

  void add_answers(const Profile& profile, std::vector<Answer>& answers) const {
    const auto& seated = seats_.at(&profile);
    for (std::size_t place = 0; place < all_.size(); ++place) {
      const auto add = [&](std::string_view name, std::string value, const Specimen* device) {
        answers.push_back({{about_, place, std::string{name}}, std::move(value), device});
      };
      if (const auto seat = seated.find(place); seat != seated.end()) {
        const Specimen* device = seat->second;
        add(presence, "present", device);
        for (const auto& [name, value] : device->hardware) add(name, value, device);
        for (const auto& [name, value] : device->settings) add(name, value, device);
      } else if (profile.has_all_devices && (profile.has_ethernet || !all_[place].is_ethernet)) {
        add(presence, "missing", &all_[place]);
      }
    }
  }

 private:
  Question::About about_;
  std::vector<Specimen> all_;
  std::map<const Profile*, std::map<std::size_t, const Specimen*>> seats_;
};

class Poll {
 public:
  explicit Poll(const Peers& peers)
      : gpus_{Question::About::gpu, &Profile::gpus, peers},
        nics_{Question::About::nic, &Profile::nics, peers} {
    std::set<unsigned> of_gpus;
    for (const Twins& twins : peers.twins) {
      has_anonymized_ |= twins.profile->is_anonymized;
      for (const auto& [id, memory] : twins.profile->memory)
        (memory.of_gpu ? of_gpus : numa_ids_).insert(id);
    }
    for (const unsigned id : of_gpus) numa_ids_.erase(id);
    for (const Twins& twins : peers.twins) {
      for (const Answer& answer : answers_of(*twins.profile)) count(answer, twins.hosts.size());
    }
    for (auto& [question, tallies] : results_)
      std::ranges::stable_sort(tallies, std::greater{}, &Tally::nodes);
  }

  /// Where no answer is the most common, all are unusual.
  std::vector<Answer> unusual_answers(const Profile& profile) const {
    std::vector<Answer> answers = answers_of(profile);
    std::erase_if(answers, [&](const Answer& answer) {
      const std::vector<Tally>& tallies = results_.at(answer.question);
      return !is_tied(tallies) && tallies.front().counts(answer);
    });
    return answers;
  }

  /// "is 8, but 16 on 9 of 10 nodes of its kind"
  std::string verdict_on(const Answer& answer) const {
    const std::vector<Tally>& tallies = results_.at(answer.question);
    std::size_t voters = 0;
    for (const Tally& tally : tallies) voters += tally.nodes;
    const Tally& other = tallies.front().counts(answer) ? tallies.at(1) : tallies.front();
    return fmt::format("{}, but {} on {} of {} nodes of its kind{}", answer.value, other.value,
                       other.nodes, voters, is_tied(tallies) ? "; there is no majority" : "");
  }

 private:
  static bool is_tied(const std::vector<Tally>& tallies) {
    return tallies.size() > 1 && tallies[0].nodes == tallies[1].nodes;
  }

  std::vector<Answer> answers_of(const Profile& profile) const {
    std::vector<Answer> answers;
    for (const Traits& traits : {profile.hardware, settings_of(profile, has_anonymized_)}) {
      for (const auto& [name, value] : traits)
        answers.push_back({{Question::About::node, 0, name}, value});
    }
    for (const unsigned id : numa_ids_) {
      const auto bytes = memory_on(profile, id);
      if (!bytes) continue;
      answers.push_back({.question = {Question::About::numa_node, id, std::string{memory_size}},
                         .value = describe_bytes(*bytes),
                         .bytes = bytes});
    }
    gpus_.add_answers(profile, answers);
    nics_.add_answers(profile, answers);
    return answers;
  }

  void count(const Answer& answer, std::size_t nodes) {
    std::vector<Tally>& tallies = results_[answer.question];
    const auto tally =
        std::ranges::find_if(tallies, [&](const Tally& each) { return each.counts(answer); });
    (tally != tallies.end() ? *tally : tallies.emplace_back(Tally{answer.value, answer.bytes}))
        .nodes += nodes;
  }

  Roster gpus_;
  Roster nics_;
  std::set<unsigned> numa_ids_;
  bool has_anonymized_ = false;
  std::map<Question, std::vector<Tally>> results_;  ///< the most common answer first
};

void drop_consequences(std::vector<Answer>& answers) {
  std::set<std::string, std::less<>> names;
  for (const Answer& answer : answers) names.insert(answer.question.name);
  std::erase_if(answers, [&](const Answer& answer) {
    return std::ranges::any_of(consequences, [&](const auto& pair) {
      return pair.first == answer.question.name && names.contains(pair.second);
    });
  });
}

/// One remark for answers that differ only in their device.
Remark remark_on(const std::vector<const Answer*>& alike, const std::string& verdict) {
  const Question& question = alike.front()->question;
  Remark remark{.rule = &unlike_peers};
  std::vector<std::string> owners;
  for (const Answer* answer : alike) {
    if (answer->device) {
      remark.devices.push_back(answer->device->name);
      owners.push_back(alike.size() > 2 ? answer->device->name : answer->device->label);
    } else if (question.about == Question::About::numa_node) {
      owners.push_back(fmt::format("NUMA node {}", answer->question.index));
    }
  }
  if (question.name == presence) {
    remark.text =
        fmt::format("{} {} {}", some_of(owners), alike.size() > 1 ? "are" : "is", verdict);
  } else {
    remark.text = fmt::format("{}{}{} is {}", some_of(owners), owners.empty() ? "" : ": ",
                              question.name, verdict);
  }
  return remark;
}

}  // namespace

std::vector<Differences> differences_among(const Peers& peers) {
  const Poll poll{peers};
  std::vector<Differences> all;
  for (const Twins& twins : peers.twins) {
    std::vector<Answer> answers = poll.unusual_answers(*twins.profile);
    drop_consequences(answers);
    Differences& differences = all.emplace_back();
    std::map<std::pair<std::string_view, std::string>, std::vector<const Answer*>> alike;
    for (const Answer& answer : answers) {
      const auto& [about, index, name] = answer.question;
      differences.signature +=
          fmt::format("{} {} {}\n{}\n", static_cast<int>(about), index, name, answer.value);
      alike[{name, poll.verdict_on(answer)}].push_back(&answer);
    }
    for (const auto& [key, same] : alike)
      differences.remarks.push_back(remark_on(same, key.second));
  }
  return all;
}

}  // namespace locus::check::fleet
