#include "compare/metric.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"

namespace locus {
namespace {

/// Perl's habits would otherwise match something else, without an error.
std::string posix_pattern(std::string_view pattern) {
  std::string posix;
  bool in_brackets = false;
  while (!pattern.empty()) {
    std::size_t size = 1;
    if (pattern.starts_with('\\')) size = 2;
    if (in_brackets && pattern.starts_with("[:"))
      size = std::min(pattern.find(']'), pattern.size()) + 1;
    const std::string_view token = pattern.substr(0, size);
    pattern.remove_prefix(token.size());
    if (!in_brackets && (token == "*" || token == "+" || token == "(") &&
        pattern.starts_with('?')) {
      throw BadInput{fmt::format(
          "POSIX's regular expressions have no '{}?'; write one such as 'time: ([0-9.]+)'", token)};
    }
    if (token == "[" || token == "]") in_brackets = token == "[";
    if (token == "\\d") {
      posix += in_brackets ? "0-9" : "[0-9]";
    } else {
      posix += token;
    }
  }
  return posix;
}

/// The joiners that the pattern itself has beside its parentheses, or keeps out of them.
NumberBounds bounds_in(std::string_view pattern) {
  const auto has = [&](const std::string& text) {
    return pattern.find(text) != std::string_view::npos;
  };
  NumberBounds bounds;
  for (const char joiner : digit_joiners) {
    const bool is_kept_out = has(fmt::format("([^{}", joiner));
    if (is_kept_out || has(fmt::format("{}(", joiner))) bounds.before += joiner;
    if (is_kept_out || has(fmt::format("){}", joiner))) bounds.after += joiner;
  }
  return bounds;
}

}  // namespace

Metric::Metric(std::string_view pattern) : bounds_{bounds_in(pattern)} {
  if (pattern.empty()) throw BadInput{"it is empty; write one such as 'time: ([0-9.]+)'"};
  const int error = regcomp(&regex_, posix_pattern(pattern).c_str(), REG_EXTENDED);
  if (error == 0) return;
  std::array<char, 128> cause{};
  regerror(error, &regex_, cause.data(), cause.size());
  throw BadInput{fmt::format("{} is no regular expression: {}", quote(pattern), cause.data())};
}

std::optional<std::string> Metric::find(const std::string& line) const {
  std::vector<regmatch_t> parts(regex_.re_nsub + 1);
  if (regexec(&regex_, line.c_str(), parts.size(), parts.data(), 0) != 0) return std::nullopt;
  const auto group = std::find_if(parts.begin() + 1, parts.end(),
                                  [](const regmatch_t& part) { return part.rm_so >= 0; });
  const regmatch_t& part = group == parts.end() ? parts.front() : *group;
  const std::string_view text = line;
  return std::string{
      whole_number_at(text, text.substr(part.rm_so, part.rm_eo - part.rm_so), bounds_)};
}

}  // namespace locus
