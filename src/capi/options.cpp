#include "capi/options.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"

namespace locus::capi {

void read_options(const char* const* given, const std::vector<Option>& known) {
  std::set<std::string_view> seen;
  for (; given && *given; given += 2) {
    const std::string_view name = given[0];
    const auto option = std::ranges::find(known, name, &Option::name);
    if (option == known.end()) {
      throw BadInput{fmt::format("{} is no option of this function, which takes {}", quote(name),
                                 join(known, ", ", [](const Option& one) { return one.name; }))};
    }
    try {
      if (!given[1]) throw BadInput{"its value is missing; give names and values in turn"};
      if (!seen.insert(name).second) throw BadInput{"it is given more than once"};
      option->take(given[1]);
    } catch (const BadInput& error) {
      throw BadInput{fmt::format("option {}: {}", name, error.what())};
    }
  }
}

}  // namespace locus::capi
