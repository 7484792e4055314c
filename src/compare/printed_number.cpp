#include "compare/printed_number.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/text.hpp"

namespace locus {
namespace {

bool is_among(char character, std::string_view characters) {
  return characters.find(character) != std::string_view::npos;
}

/// Tells which characters of a line are parts of numbers. Beyond its ends, it has blanks.
class NumberScanner {
 public:
  explicit NumberScanner(std::string_view line) : line_{line} {}

  bool is_in_number(std::size_t at, std::string_view bounds) const {
    const char own = character(at);
    if (own == '.') {
      const bool may_start = !is_letter(at - 1) && character(at - 1) != '.';
      return (may_start && is_digit(at + 1)) || starts_exponent(at + 1);
    }
    if (is_among(own, digit_joiners))
      return !is_among(own, bounds) && is_digit(at - 1) && is_digit(at + 1);
    if (own == '-' && is_among(character(at - 1), " \t:=")) return is_digit(at + 1);
    if (is_among(own, "+-")) return starts_exponent(at - 1);
    return is_digit(at) || starts_exponent(at);
  }

  /// After a blank, only a short word is taken for a unit.
  std::size_t end_of_unit(std::size_t at) const {
    constexpr std::size_t longest = 3;
    const std::size_t start = character(at) == ' ' ? at + 1 : at;
    std::size_t end = start;
    while (is_letter(end)) ++end;
    return end == start || (start != at && end - start > longest) ? at : end;
  }

 private:
  char character(std::size_t at) const { return at < line_.size() ? line_[at] : ' '; }
  bool is_digit(std::size_t at) const { return is_among(character(at), "0123456789"); }
  bool is_letter(std::size_t at) const {
    return std::isalpha(static_cast<unsigned char>(character(at))) != 0;
  }

  /// Fortran writes `D+03`.
  bool starts_exponent(std::size_t at) const {
    if (!is_digit(character(at - 1) == '.' ? at - 2 : at - 1)) return false;
    if (is_among(character(at + 1), "+-"))
      return is_among(character(at), "eEdD") && is_digit(at + 2);
    return is_among(character(at), "eE") && is_digit(at + 1);
  }

  std::string_view line_;
};

/// Of `1,200,300.5`. Anything else may have a decimal comma, or be a list.
bool groups_thousands(std::string_view number, char joiner) {
  const std::size_t point = std::min(number.find_first_of(".eEdD"), number.size());
  if (joiner == ':' || number.find(joiner, point) != std::string_view::npos) return false;
  const auto groups = split(number.substr(0, point), joiner);
  return groups.front().size() <= 3 && !groups.front().starts_with('0') &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

}  // namespace

std::string_view whole_number_at(std::string_view line, std::string_view part,
                                 const NumberBounds& bounds) {
  part = trim(part);
  if (part.empty()) return part;
  const NumberScanner scanner{line};
  auto begin = static_cast<std::size_t>(part.data() - line.data());
  std::size_t end = begin + part.size();
  while (scanner.is_in_number(begin - 1, bounds.before)) --begin;
  while (scanner.is_in_number(end, bounds.after)) ++end;
  return line.substr(begin, scanner.end_of_unit(end) - begin);
}

PrintedNumber read_printed_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::size_t end = text.find_last_of("0123456789") + 1;
  std::string number{text.substr(0, end)};
  // A full stop or comma after the number ends a sentence or a clause.
  PrintedNumber read{.unit = is_among(end < text.size() ? text[end] : '.', ".,")
                                 ? ""
                                 : std::string{trim(text.substr(end))}};
  if (number.find_first_not_of("0123456789.+-eEdD,'_:") != std::string::npos) return read;
  if (const std::size_t at = number.find_first_of(digit_joiners); at != std::string::npos) {
    const char joiner = number[at];
    read.is_ambiguous = !groups_thousands(number, joiner);
    if (read.is_ambiguous) return read;
    std::erase(number, joiner);
  }
  std::ranges::replace_if(number, [](char letter) { return is_among(letter, "dD"); }, 'e');
  const double value = parse_number<double>(number).value_or(0);
  if (std::isnormal(value) && value > 0) read.value = value;
  return read;
}

}  // namespace locus
