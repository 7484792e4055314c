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

/// A range such as `[1-99999]` is valid and takes seconds here, which would starve all other
/// inputs.
bool has_long_host_range(std::string_view input) {
  constexpr unsigned most_hosts = 200;
  const std::vector<std::string_view> parts = locus::split(input, '[');
  for (const std::string_view rest : std::span{parts}.subspan(1)) {
    const std::string_view ranges = rest.substr(0, rest.find_first_not_of("0123456789,-"));
    for (const std::string_view range : locus::split(ranges, ',')) {
      const auto ends = locus::split(range, '-');
      const unsigned count = locus::parse_number(ends.back()).value_or(0) -
                             locus::parse_number(ends.front()).value_or(0);
      if (count > most_hosts && count < locus::limits::hosts) return true;
    }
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
  if (has_long_host_range(input)) return keep_out_of_corpus;
  locus::fuzz::succeeds([&] { chosen_target()->run(input); });
  return 0;
}

// NOLINTEND(readability-identifier-naming)
