// From flags to variants, and from a variant to the lines of a configuration file.
#include <filesystem>

#include "compare/comparison.hpp"
#include "config/settings.hpp"
#include "config/variant.hpp"
#include "markup/json_writer.hpp"

namespace locus {
namespace {

Variant unbound_variant(const Environment& environment) {
  const Source this_node{.environment = environment};
  std::optional<std::string> override_file;
  PlanRequest request;
  WarningFilter filter;
  apply_settings(read_settings(environment, NodeIdentity::of(this_node)),
                 configurable(override_file, request, filter));
  VariantWish{.is_unbound = true}.narrow(request.enforcement);
  return {"unbound", "--unbound", {{"bind", spell_switches(request.enforcement)}}};
}

Variant tried_variant(const std::string& flags) {
  std::optional<std::string> override_file;
  PlanRequest request;
  WarningFilter filter;
  try {
    OptionTexts options = read_flags(flags, configurable(override_file, request, filter));
    if (options.empty()) throw BadInput{"give it flags, such as '--pin-threads'"};
    // In a configuration file, a relative path would start from that file.
    if (override_file && !override_file->empty())
      options["override"] = std::filesystem::absolute(*override_file);
    return {std::string{trim(flags)}, flags, std::move(options)};
  } catch (const BadInput& error) {
    throw BadInput{fmt::format("--try {}: {}", quote(flags), error.what())};
  }
}

std::string toml_value(std::string_view name, std::string_view text) {
  const auto table = request_options();
  const auto option = std::ranges::find(table, name, &RequestOption::name);
  const bool is_listed = option != table.end();
  const bool is_switch = is_listed ? option->value.placeholder.empty() : name == "quiet";
  if (is_switch && !is_default_word(text))
    return equal_ignoring_case(trim(text), "yes") ? "true" : "false";
  const auto number = parse_number(trim(text));
  if (number && is_listed && option->value.placeholder.starts_with('N'))
    return std::to_string(*number);
  return JsonWriter{}.value(printable(text)).take();  // TOML has JSON's escapes
}

}  // namespace

std::vector<Variant> variants_for(const std::vector<std::string>& tried,
                                  const Environment& environment) {
  std::vector<Variant> variants{unbound_variant(environment), {.name = "defaults"}};
  for (const std::string& flags : tried) variants.push_back(tried_variant(flags));
  return variants;
}

std::string config_lines(const Variant& variant) {
  return join(variant.options, "", [](const auto& option) {
    return fmt::format("{} = {}\n", option.first, toml_value(option.first, option.second));
  });
}

}  // namespace locus
