// A number as a program prints it: `1,200.5`, `1.2e+03`, `900 ms`.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace locus {

/// Between two digits, these make one number of them, or a time.
inline constexpr std::string_view digit_joiners = ",'_:";

/// Those of the digit_joiners that part this number from its neighbour instead.
struct NumberBounds {
  std::string before;
  std::string after;
};

/// The whole number that `part` of the line belongs to, with the unit that follows it.
std::string_view whole_number_at(std::string_view line, std::string_view part,
                                 const NumberBounds& bounds);

struct PrintedNumber {
  double value = 0;  ///< 0 unless it is a number above 0
  std::string unit;
  bool is_ambiguous = false;  ///< its joiners group no thousands: `1,5`, `1:30`
};

PrintedNumber read_printed_number(std::string_view text);

}  // namespace locus
