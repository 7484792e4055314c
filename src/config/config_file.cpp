// Reads a configuration file, which is TOML.
#include <algorithm>
#include <filesystem>
#include <map>

#define TOML_ENABLE_FORMATTERS 0  // NOLINT(cppcoreguidelines-macro-usage): the library's switch
#include <toml++/toml.h>

#include "cluster/signature_pattern.hpp"
#include "config/settings.hpp"
#include "core/hostlist.hpp"
#include "markup/source_text.hpp"
#include "os/input.hpp"

namespace locus {
namespace {

constexpr std::string_view sections_key = "node";

std::string text_of_value(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* answer = value.as_boolean()) return answer->get() ? "yes" : "no";
  if (const auto* list = value.as_array()) return join(*list, ",", text_of_value);
  throw BadInput{"give it a text in quotes, a whole number, true, false, or a list of those"};
}

std::string plain_key(const toml::key& key) {
  std::string name = to_lower(key.str());
  std::ranges::replace(name, '_', '-');
  return name;
}

template <class Work>
auto at_line(const toml::source_region& place, Work work) {
  try {
    return work();
  } catch (const BadInput& error) {
    throw BadInput{fmt::format("line {}: {}", place.begin.line, error.what())};
  }
}

class ConfigReader {
 public:
  ConfigReader(const std::string& path, const NodeIdentity& node) : path_{path}, node_{node} {}

  void read(const toml::table& root, Settings& settings) {
    lay_over(read_table(root, false), settings);
    for (const auto& [key, value] : root) {
      if (plain_key(key) != sections_key) continue;
      if (!value.is_array_of_tables()) {
        throw BadInput{fmt::format("line {}: start each section with [[node]], in two brackets",
                                   key.source().begin.line)};
      }
      for (const toml::node& section : *value.as_array()) {
        Settings own = read_table(*section.as_table(), true);
        if (at_line(section.source(), [&] { return applies(own); }))
          lay_over(std::move(own), settings);
      }
    }
  }

 private:
  static void lay_over(Settings stronger, Settings& settings) {
    stronger.merge(settings);
    settings = std::move(stronger);
  }

  Settings read_table(const toml::table& table, bool is_section) const {
    std::optional<std::string> unused_text;
    PlanRequest unused_request;
    WarningFilter unused_filter;
    std::vector<Option> known = configurable(unused_text, unused_request, unused_filter);
    if (is_section) {
      known.insert(known.end(),
                   {{"hosts", text_into(unused_text)}, {"signature", text_into(unused_text)}});
    }
    Settings settings;
    for (const auto& entry : table) {
      const std::string name = plain_key(entry.first);
      if (!is_section && name == sections_key) continue;
      at_line(entry.first.source(), [&] {
        const bool is_condition = name == "hosts" || name == "signature";
        if (entry.second.is_table() || entry.second.is_array_of_tables() ||
            (is_condition && !is_section)) {
          throw BadInput{fmt::format(
              "{} cannot stand here; a section starts with [[node]], and has hosts or a signature",
              quote(name))};
        }
        option_named(known, name);
        Setting setting{
            text_of_value(entry.second),
            fmt::format("{}, line {}", name_of_input(path_), entry.first.source().begin.line)};
        if (!is_default_word(setting.text)) {
          read_option(known, name, setting.text);
          if (name == "override")
            setting.text = std::filesystem::path{path_}.parent_path() / setting.text;
        }
        if (!settings.emplace(name, std::move(setting)).second)
          throw BadInput{fmt::format("{} is given twice; keep one", quote(name))};
      });
    }
    return settings;
  }

  /// Takes the conditions out of the section.
  bool applies(Settings& section) {
    const auto hosts = section.extract("hosts");
    const auto pattern = section.extract("signature");
    if (!hosts && !pattern) throw BadInput{"this section needs hosts or a signature; add one"};
    if (hosts && !is_listed(hosts.mapped().text)) return false;
    if (!pattern) return true;
    if (!signatures_) signatures_ = node_.signatures();
    return holds_for(*signatures_, [&](const std::string& signature) {
      return fits_pattern(pattern.mapped().text, signature);
    });
  }

  bool holds_for(const std::vector<std::string>& texts,
                 const std::function<bool(const std::string&)>& fits) const {
    const auto count = std::ranges::count_if(texts, fits);
    if (node_.is_many && count != 0 && count != std::ssize(texts)) {
      throw BadInput{
          "this section is for only some of the job's hosts, but a plan has one set of "
          "options; use `locus exec` without a plan"};
    }
    return count != 0;
  }

  bool is_listed(std::string_view list) {
    const auto short_name = [](const std::string& name) {
      return to_lower(name.substr(0, name.find('.')));
    };
    std::multimap<std::string, std::string> listed;
    for (const std::string& host : expand_hostlist(join(words(list), ""), HostlistDialect::slurm)) {
      require_host_name(host);
      listed.emplace(short_name(host), host);
    }
    if (!names_) names_ = node_.names();
    return holds_for(*names_, [&](const std::string& name) {
      const auto [first, end] = listed.equal_range(short_name(name));
      return std::any_of(first, end,
                         [&](const auto& host) { return is_same_host(host.second, name); });
    });
  }

  const std::string& path_;
  const NodeIdentity& node_;
  std::optional<std::vector<std::string>> names_;
  std::optional<std::vector<std::string>> signatures_;
};

}  // namespace

void read_config_file(const std::string& path, std::string_view text, const NodeIdentity& node,
                      Settings& settings) {
  if (trim(without_byte_order_mark(text)).empty()) return;
  require_text(text, limits::config_file_bytes);
  // toml++ goes down a dotted key by recursion, and sets no limit to that.
  require_few_enough(std::ranges::count(text, '.'), limits::config_file_dots, "dots");
  try {
    ConfigReader{path, node}.read(toml::parse(inside_fences(text)), settings);
  } catch (const toml::parse_error& error) {
    throw BadInput{fmt::format(
        "line {}, column {}: {}; write settings as in reserve-cpus = \"0,8\", and start a "
        "comment with #",
        error.source().begin.line, error.source().begin.column, printable(error.description()))};
  }
}

}  // namespace locus
