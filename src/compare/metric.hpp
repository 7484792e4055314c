// Takes a number from a line of a job's output.
#pragma once

#include <regex.h>

#include <optional>
#include <string>
#include <string_view>

#include "compare/printed_number.hpp"

namespace locus {

/// POSIX's matcher, since std::regex overflows the stack on a long line.
class Metric {
 public:
  /// An extended regular expression, which may also hold `\d`. Throws BadInput.
  explicit Metric(std::string_view pattern);
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;
  ~Metric() { regfree(&regex_); }

  /// What the first group that took part has matched; without one, the whole match. Where that is
  /// a part of a number, it is the whole number and its unit.
  std::optional<std::string> find(const std::string& line) const;

 private:
  regex_t regex_{};
  NumberBounds bounds_;
};

}  // namespace locus
