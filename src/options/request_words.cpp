#include "options/request_words.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"
#include "transport/transport.hpp"

namespace locus {
namespace {

/// Each of the `names` has a `word` and a `member`.
template <class Switches, class Name, std::size_t Count>
void set_switches(std::string_view text, Switches& target, const std::array<Name, Count>& names) {
  const std::string list = to_lower(trim(text));
  for (const auto& name : names) target.*name.member = list == "all";
  if (list == "all" || list == "none") return;
  for (const std::string_view word : split(list, ',')) {
    const auto found = std::ranges::find(names, trim(word), &Name::word);
    if (found == names.end()) {
      throw BadInput{fmt::format("{} is unknown; give all, none, or some of {}", quote(word),
                                 join(names, ",", [](const auto& name) { return name.word; }))};
    }
    target.*found->member = true;
  }
}

template <class Switches, class Name, std::size_t Count>
std::string list_switches(const Switches& switches, const std::array<Name, Count>& names) {
  std::vector<std::string_view> on;
  for (const auto& name : names) {
    if (switches.*name.member) on.emplace_back(name.word);
  }
  return on.empty() ? "none" : join(on, ",");
}

}  // namespace

std::size_t read_choice(std::string_view text, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, to_lower(trim(text)));
  if (found == words.end())
    throw BadInput{fmt::format("{} is none of {}", quote(text), join(words, ", "))};
  return found - words.begin();
}

std::string read_id(std::string_view text, const std::vector<std::string>& ids) {
  std::string id = to_lower(trim(text));
  if (std::ranges::count(ids, id) != 0) return id;
  const auto distance = [&](const std::string& known) { return misspelling_of(known, id); };
  throw BadInput{fmt::format(
      "{} is no id that is known here; the nearest is '{}', and `locus explain` lists them all",
      quote(text), *std::ranges::min_element(ids, {}, distance))};
}

unsigned read_count(std::string_view text, unsigned least, unsigned most) {
  const auto count = parse_number(trim(text));
  if (count && *count >= least && *count <= most) return *count;
  throw BadInput{fmt::format("{} is not a whole number from {} to {}", quote(text), least, most)};
}

std::vector<std::string_view> read_list(std::string_view text) {
  std::vector<std::string_view> items;
  for (const std::string_view part : split(text, ',')) {
    std::ranges::copy(words(part), std::back_inserter(items));
  }
  if (items.empty()) throw BadInput{"the list is empty"};
  return items;
}

double read_amount(std::string_view text, std::string_view unit) {
  constexpr double most = 1e12;
  const double amount = parse_number<double>(trim(text)).value_or(-1);
  if (std::isnan(amount) || amount < 0 || amount > most)
    throw BadInput{fmt::format(
        "{} is no number from 0 to 1e12; give a number of {}, without a unit", quote(text), unit)};
  return amount;
}

CpuSet read_cpu_list(std::string_view text) {
  CpuSet cpus = parse_cpu_list(text);
  if (cpus.empty()) throw BadInput{"'' names no CPU; write a list like 0-3,8"};
  return cpus;
}

NicFilter read_nic_filter(std::string_view text) {
  NicFilter filter;
  const bool excludes = trim(text).starts_with('^');
  for (const std::string_view name : split(trim(text).substr(excludes ? 1 : 0), ','))
    (excludes ? filter.exclude : filter.include).emplace_back(trim(name));
  return filter;
}

void read_switches(std::string_view text, Enforcement& enforcement) {
  set_switches(text, enforcement, enforced_parts);
}

void read_switches(std::string_view text, Transports& transports) {
  set_switches(text, transports, all_transports());
}

std::string spell_switches(const Enforcement& enforcement) {
  return list_switches(enforcement, enforced_parts);
}

std::string spell_switches(const Transports& transports) {
  return list_switches(transports, all_transports());
}

}  // namespace locus
