#pragma once

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "locus/locus.h"

// The C interface with owners for its results. A failure becomes a Refused.

namespace locus::test {

struct Refused : std::runtime_error {
  explicit Refused(locus_status given) : std::runtime_error{locus_last_error()}, status{given} {}
  locus_status status;
};

template <class Result>
using Owned = std::unique_ptr<Result, void (*)(Result*)>;

/// Calls `function(arguments..., &result)`.
template <class Result, class Function, class... Arguments>
Owned<Result> result_of(void (*release)(Result*), Function function, Arguments... arguments) {
  Result* result = nullptr;
  if (const locus_status status = function(arguments..., &result)) throw Refused{status};
  return {result, release};
}

/// A list that ends with NULL.
class List {
 public:
  List(std::initializer_list<const char*> items = {}) : items_{items} { items_.push_back(nullptr); }
  const char* const* get() const { return items_.data(); }
  char* const* as_environment() const { return const_cast<char* const*>(get()); }

 private:
  std::vector<const char*> items_;
};

inline Owned<locus_topology> c_discover(const List& options = {}, const List& environment = {}) {
  return result_of(locus_topology_free, locus_discover, options.get(),
                   environment.as_environment());
}

inline Owned<locus_topology> c_frontier(const List& environment = {}) {
  return c_discover({"from", "example:frontier"}, environment);
}

inline Owned<locus_topology> c_parse(const std::string& text, const List& options = {}) {
  return result_of(locus_topology_free, locus_parse, text.c_str(), options.get(),
                   List{}.as_environment());
}

inline std::string c_json(const Owned<locus_topology>& node) {
  return result_of<char>([](char* text) { std::free(text); }, locus_topology_json, node.get())
      .get();
}

inline Owned<locus_plan> c_plan(const Owned<locus_topology>& node, int ranks,
                                const List& options = {}, const List& environment = {}) {
  return result_of(locus_plan_free, locus_make_plan, node.get(), ranks, options.get(),
                   environment.as_environment());
}

inline Owned<locus_nics> c_nics(const Owned<locus_topology>& node, const List& options,
                                int local_rank = LOCUS_NONE,
                                const char* const* candidates = nullptr) {
  return result_of(locus_nics_free, locus_choose_nics, node.get(), local_rank, candidates,
                   options.get());
}

inline Owned<locus_distances> c_distances(const Owned<locus_topology>& node, const char* cpulist) {
  return result_of(locus_distances_free, locus_measure_distances, node.get(), cpulist);
}

inline std::vector<std::string> texts_of(const char* const* list) {
  std::vector<std::string> texts;
  while (*list) texts.emplace_back(*list++);
  return texts;
}

/// The status and message of a call that must fail: "2: ...".
template <class Call>
std::string refusal_of(const Call& call) {
  try {
    call();
  } catch (const Refused& refused) {
    return std::to_string(refused.status) + ": " + refused.what();
  }
  return "no refusal";
}

}  // namespace locus::test
