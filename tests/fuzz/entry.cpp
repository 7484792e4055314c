// What libFuzzer calls. `--target=NAME` chooses the target; libFuzzer skips flags with two dashes.

#include <cstdlib>
#include <span>

#include <fmt/format.h>

#include "core/text.hpp"
#include "exercise.hpp"
#include "targets.hpp"

namespace {

const locus::fuzz::Target*& chosen_target() {
  static const locus::fuzz::Target* target = nullptr;
  return target;
}

/// The hosts of the ranges at the start of the text. One past the limit is refused at once.
unsigned hosts_in_ranges(std::string_view text) {
  unsigned hosts = 1;
  for (const auto range :
       locus::split(text.substr(0, text.find_first_not_of("0123456789,-")), ',')) {
    const auto ends = locus::split(range, '-');
    const unsigned more = locus::parse_number(ends.back()).value_or(0) -
                          locus::parse_number(ends.front()).value_or(0);
    if (more < locus::limits::hosts) hosts += more;
  }
  return hosts;
}

/// `r[1-999]n[1-999]` is valid and takes seconds here, which would starve all other inputs.
bool has_long_hostlist(std::string_view input) {
  constexpr double most_hosts = 300;
  for (const std::string_view line : locus::split(input, '\n')) {
    const std::vector<std::string_view> parts = locus::split(line, '[');
    double hosts = 1;
    for (const std::string_view rest : std::span{parts}.subspan(1)) hosts *= hosts_in_ranges(rest);
    if (hosts > most_hosts) return true;
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const char* argument : std::span(*arguments, *count)) {
    for (const auto& target : locus::fuzz::targets) {
      if (argument == fmt::format("--target={}", target.name)) chosen_target() = &target;
    }
  }
  if (chosen_target() != nullptr) return 0;
  fmt::print(stderr, "pass --target=NAME, with the name of a folder in tests/fuzz/seeds\n");
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  constexpr int keep_out_of_corpus = -1;
  const std::string_view input{data, size};
  if (has_long_hostlist(input)) return keep_out_of_corpus;
  locus::fuzz::succeeds([&] { chosen_target()->run(input); });
  return 0;
}

// NOLINTEND(readability-identifier-naming)
