// How a warning is added to a result, and left out of it.
#pragma once

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/warning_kinds.hpp"
#include "locus/core/warning.hpp"

namespace locus {

/// That of one of the warning_kinds; anything else does not compile.
struct WarningId {
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for a literal
  consteval WarningId(const char* id)
      : text{warning_kinds
                 .at(std::ranges::find(warning_kinds, std::string_view{id}, &WarningKind::id) -
                     warning_kinds.begin())
                 .id} {}
  std::string_view text;
};

/// Leaves out those that `warnings` has.
void append(Warnings& warnings, const Warnings& more);

template <class... Arguments>
Warning warning_of(WarningId id, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return {fmt::format(text, std::forward<Arguments>(arguments)...), std::string{id.text}};
}

template <class... Arguments>
void warn(Warnings& warnings, WarningId id, fmt::format_string<Arguments...> text,
          Arguments&&... arguments) {
  append(warnings, {warning_of(id, text, std::forward<Arguments>(arguments)...)});
}

/// What the user wants to hear.
struct WarningFilter {
  bool quiet = false;
  std::set<std::string> ignored;

  Warnings wanted(Warnings warnings) const;
  /// A line for each wanted one that no earlier call has had.
  std::vector<std::string> new_lines(const Warnings& warnings);

  std::set<std::string> said;
};

/// "the plan leaves NUMA node 1 idle [cores-idle]"
std::string with_id(const Warning& warning);

}  // namespace locus
