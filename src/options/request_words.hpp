// The parts of a request as users write them, in a flag or a keyword. The readers throw BadInput,
// to which the caller adds the option's name.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "locus/place/request.hpp"
#include "model/names.hpp"

namespace locus {

constexpr auto words_for(Domain /*tag*/) {
  return std::array{"numa", "package", "gpu", "neighbours"};
}
constexpr auto words_for(GpuMask /*tag*/) { return std::array{"own", "all"}; }

template <class Enum>
std::vector<std::string> all_words() {
  const auto words = words_for(Enum{});
  return {words.begin(), words.end()};
}

/// It undoes what a configuration file has set.
inline bool is_default_word(std::string_view text) {
  return equal_ignoring_case(trim(text), "default");
}

/// The position of the chosen word.
std::size_t read_choice(std::string_view text, const std::vector<std::string>& words);

/// The id of a warning or finding. There are too many for a message to list.
std::string read_id(std::string_view text, const std::vector<std::string>& ids);

unsigned read_count(std::string_view text, unsigned least, unsigned most);

/// From 0 to 1e12.
double read_amount(std::string_view text, std::string_view unit);

/// Blanks and commas both separate, as `pgrep` and `pgrep -d,` write them. Never empty.
std::vector<std::string_view> read_list(std::string_view text);

/// Never empty.
CpuSet read_cpu_list(std::string_view text);

/// Names with commas between them; after a leading `^`, those to leave out.
NicFilter read_nic_filter(std::string_view text);
inline constexpr const char* nics_help = "Use only these NICs; with a leading ^, all but these";

/// Each takes `all`, `none` or a list of those that are on.
void read_switches(std::string_view text, Enforcement& enforcement);
void read_switches(std::string_view text, Transports& transports);
std::string spell_switches(const Enforcement& enforcement);
std::string spell_switches(const Transports& transports);

}  // namespace locus
