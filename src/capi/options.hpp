#pragma once

#include <functional>
#include <initializer_list>

#include "place/request_words.hpp"

namespace locus::capi {

using TakeValue = std::function<void(std::string_view)>;

struct Option {
  std::string_view name;
  TakeValue take;
};

/// `given` is NULL, or names and values in turn. Throws BadInput that names the option.
void read_options(const char* const* given, std::initializer_list<Option> known);

/// All but the number of ranks.
PlanRequest plan_request_from(const char* const* options);

inline TakeValue text_into(std::optional<std::string>& target) {
  return [&target](std::string_view text) { target = text; };
}

template <class Target, class Parse>
TakeValue parsed_into(Target& target, Parse parse) {
  return [&target, parse](std::string_view text) { target = parse(text); };
}

/// The words are in the order of the values.
template <class Value, class Target>
TakeValue choice_into(Target& target, std::vector<std::string> words) {
  return [&target, words = std::move(words)](std::string_view text) {
    target = static_cast<Value>(read_choice(text, words));
  };
}

}  // namespace locus::capi
