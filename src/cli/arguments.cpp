#include "cli/arguments.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include "cli/console.hpp"
#include "core/text.hpp"
#include "launcher/allocation.hpp"
#include "locus/core/error.hpp"
#include "options/named_options.hpp"
#include "os/system.hpp"

namespace locus::cli {
namespace {

bool names_a_file(const CLI::Option& option) {
  const std::string kind = option.get_type_name();
  return option.get_positional() || kind == "FILE" || kind == "SOURCE";
}

std::vector<std::string> input_files(const CLI::App& app) {
  std::vector<std::string> paths;
  for (const CLI::Option* option : app.get_options()) {
    const bool follows_hosts = option->get_type_name().ends_with("=SOURCE");
    if (option->check_lname("output") || !(names_a_file(*option) || follows_hosts)) continue;
    for (const std::string& value : option->results())
      paths.push_back(follows_hosts ? value.substr(value.find('=') + 1) : value);
  }
  return paths;
}

void refuse_output_over_input(const CLI::App& app, const Environment& environment) {
  const CLI::Option* option = app.get_option_no_throw("--output");
  if (!option || option->count() == 0) return;
  const std::string& output = option->results().front();
  if (std::error_code absent; output == "-" || !std::filesystem::is_regular_file(output, absent))
    return;
  std::vector<std::string> inputs = input_files(app);
  for (const char* name : host_file_variables)
    inputs.emplace_back(environment.get(name).value_or(""));
  if (is_same_file(output, STDIN_FILENO) ||
      std::ranges::any_of(inputs,
                          [&](const std::string& input) { return is_same_file(output, input); }))
    throw BadInput{fmt::format("-o would replace the input {}; name another file", quote(output))};
}

std::string why_no_flag(const CLI::App& app, const std::string& word) {
  constexpr std::size_t most_slips = 2;
  const std::string_view typed = split(word, '=').front();
  std::pair<std::size_t, std::string> nearest{most_slips + 1, ""};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames())
      nearest = std::min(nearest, {misspelling_of("--" + name, typed), name});
  }
  return quote(word) + " is no flag" +
         (nearest.second.empty() ? "" : ", but --" + nearest.second + " is");
}

std::string why_not_expected(const CLI::App& app) {
  const std::string word = app.remaining().front();
  if (word.starts_with('-')) return why_no_flag(app, word);
  const auto for_files = app.get_options([](const CLI::Option* option) {
    return names_a_file(*option) && !option->get_positional() && !option->check_lname("output");
  });
  return fmt::format(
      "{} is not expected{}{}", quote(word), for_files.empty() ? "" : "; a file goes after ",
      join(for_files, " or ", [](const CLI::Option* option) { return option->get_name(); }));
}

/// Without --format, the output's name may tell it.
void take_format_from_output(CLI::App& app) {
  const CLI::Option* output = app.get_option_no_throw("--output");
  CLI::Option* format = app.get_option_no_throw("--format");
  if (!output || output->count() == 0 || !format || format->count() != 0) return;
  const std::filesystem::path path = to_lower(output->results().front());
  const std::string formats = format->get_type_name();
  for (const std::string_view word : split(formats, '|')) {
    const bool is_short = word == "prometheus" && path.extension() == ".prom";
    if (!is_short && path.filename() != word && path.extension() != fmt::format(".{}", word))
      continue;
    format->add_result(std::string{word})->run_callback();
    return;
  }
  if (const std::string ending = format_ending_of(path.string()); !ending.empty()) {
    throw BadInput{fmt::format("a name with {} tells no format of `{}`; choose with --format {}",
                               ending, app.get_name(), formats)};
  }
}

std::string help_entry(const CLI::Option& option) {
  constexpr std::size_t column = 34;
  std::string line = "  " + option.get_name(option.get_positional(), !option.get_positional());
  if (!option.get_type_name().empty()) line += " " + option.get_type_name();
  if (option.get_expected_max() > 1) line += " ...";
  std::string text;
  if (line.size() + 2 > column) text = std::exchange(line, "") + "\n";
  for (const std::string_view part : split(option.get_description(), '\n'))
    text += fmt::format("{:<{}}{}\n", std::exchange(line, ""), column, part);
  return text;
}

/// CLI11's own layout changes with its version; the manual page and the completion read this one.
std::string help_of(const CLI::App& app) {
  std::string usage = app.get_name() + " [OPTIONS]";
  std::string positionals;
  std::string flags;
  for (const std::string& group : app.get_groups()) {
    std::string entries;
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_group() != group) continue;
      (option->get_positional() ? positionals : entries) += help_entry(*option);
      if (option->get_positional()) usage += fmt::format(" [{}]", option->get_name());
    }
    if (!entries.empty()) flags += fmt::format("\n{}:\n{}", group, entries);
  }
  if (app.get_prefix_command()) usage += " -- COMMAND [ARGUMENT...]";
  if (!positionals.empty()) positionals.insert(0, "\nArguments:\n");
  const std::string footer = app.get_footer().empty() ? "" : "\n" + app.get_footer() + "\n";
  return fmt::format("{}\nUsage: {}\n{}{}{}", app.get_description(), usage, positionals, flags,
                     footer);
}

}  // namespace

std::string format_ending_of(std::string_view path) {
  std::string ending = std::filesystem::path{to_lower(path)}.extension();
  const auto known = words(".xml .svg .html .prom .png .pdf .jpg .jpeg .gif .webp .eps");
  if (std::ranges::count(known, ending) == 0) ending.clear();
  return ending;
}

Arguments::Arguments(std::string_view command, std::string_view summary,
                     std::span<const std::string> words, const Environment& environment)
    : app_{std::make_unique<CLI::App>(std::string{summary}, fmt::format("locus {}", command))},
      words_{words},
      environment_{environment} {
  app_->get_help_ptr()->group(group_);
}

Arguments::~Arguments() = default;

void Arguments::footer(const std::string& text) { app_->footer(text); }

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  flag(names, [&target] { target = true; }, help);
}

void Arguments::flag(const std::string& names, std::function<void()> take,
                     const std::string& help) {
  app_->add_flag_callback(names, std::move(take), help)->group(group_);
}

void Arguments::yes_or_no(const std::string& names, Take take, const std::string& help) {
  const auto count = [take = std::move(take)](std::int64_t times) {
    take(times > 0 ? "yes" : "no");
  };
  app_->add_flag_function(names, count, help)->group(group_);
}

void Arguments::value(const std::string& names, const std::string& placeholder, Take take,
                      const std::string& help) {
  const auto once = [take = std::move(take), count = 0](const std::string& given) mutable {
    if (++count > 1) throw BadInput{"it is given more than once; keep one"};
    take(given);
  };
  values(names, placeholder, once, help);
}

void Arguments::values(const std::string& names, const std::string& placeholder, Take take,
                       const std::string& help) {
  const auto callback = [name = std::string{split(names, ',').back()},
                         take = std::move(take)](const CLI::results_t& values) {
    try {
      for (const std::string& given : values) take(given);
    } catch (const BadInput& error) {
      throw BadInput{fmt::format("{}: {}", name, error.what())};
    }
    return true;
  };
  app_->add_option(names, CLI::callback_t{callback}, help)
      ->type_name(placeholder)
      ->group(group_)
      ->take_all();
}

void Arguments::list(const std::string& names, const std::string& placeholder, Take take,
                     const std::string& help) {
  values(names, placeholder, std::move(take), help);
  app_->get_option(std::string{split(names, ',').back()})->expected(1, -1)->allow_extra_args();
}

std::string Arguments::with_origins(std::string message) const {
  for (const auto& [flag, origin] : origins_) {
    if (message.find(flag) != std::string::npos)
      message += fmt::format(" (its default is from {}; `{} default` undoes that)", origin, flag);
  }
  return message;
}

std::vector<std::string> Arguments::inputs() const { return input_files(*app_); }

bool Arguments::was_given(const std::string& flag) const {
  const CLI::Option* option = app_->get_option_no_throw(flag);
  return option && option->count() != 0;
}

std::optional<std::string> Arguments::given_in(const std::vector<std::string>& titles) const {
  for (const CLI::Option* option : app_->get_options()) {
    if (option->count() != 0 && std::ranges::count(titles, option->get_group()) != 0)
      return option->get_name();
  }
  return std::nullopt;
}

void Arguments::refuse_groups(const std::vector<std::string>& titles, std::string_view flag) const {
  if (const auto given = given_in(titles))
    throw BadInput{fmt::format("{} has no effect beside {}; leave it out", *given, flag)};
}

void Arguments::text(const std::string& names, const std::string& placeholder,
                     std::optional<std::string>& target, const std::string& help) {
  value(names, placeholder, [&target](const std::string& given) { target = given; }, help);
}

void Arguments::number(const std::string& names, std::optional<unsigned>& target, unsigned least,
                       unsigned most, const std::string& help) {
  const auto take = [&target, least, most](const std::string& given) {
    target = read_count(given, least, most);
  };
  value(names, "N", take, help);
}

void Arguments::choice(const std::string& names, std::vector<std::string> words,
                       std::function<void(std::size_t)> take, const std::string& help) {
  const std::string placeholder = join(words, "|");
  const auto find = [words = std::move(words), take = std::move(take)](const std::string& given) {
    take(read_choice(given, words));
  };
  value(names, placeholder, find, help);
}

void Arguments::choice(const std::string& names, std::vector<std::string> words,
                       std::string& target, const std::string& help) {
  target = words.front();
  auto take = [&target, words](std::size_t index) { target = words[index]; };
  choice(names, std::move(words), std::move(take), help);
}

void Arguments::warn(const Warnings& warnings) {
  for (const std::string& line : filter_.new_lines(warnings)) report(line);
}

void Arguments::parse() {
  group("Warnings");
  for (const Option& option : options_of(filter_, more_ids_)) {
    const std::string name = fmt::format("--{}", option.name);
    if (option.placeholder.empty()) {
      yes_or_no(name, option.take, std::string{option.help});
    } else if (more_ids_.empty()) {
      values(name, option.placeholder, option.take, std::string{option.help});
    } else {
      list(name, option.placeholder, option.take,
           "Leave out the findings and warnings with these ids");
    }
  }
  try {
    app_->parse(std::vector<std::string>{words_.rbegin(), words_.rend()});
  } catch (const CLI::CallForHelp&) {
    throw HelpRequest{help_of(*app_)};
  } catch (const CLI::ParseError& error) {
    const bool has_extras =
        dynamic_cast<const CLI::ExtrasError*>(&error) && !app_->remaining().empty();
    throw BadInput{fmt::format("{}; see `{} --help`",
                               has_extras ? why_not_expected(*app_) : printable(error.what()),
                               app_->get_name())};
  }
  refuse_output_over_input(*app_, environment_);
  take_format_from_output(*app_);
}

std::vector<std::string> Arguments::parse_with_command(const bool& is_optional) {
  app_->prefix_command();
  parse();
  std::vector<std::string> command = app_->remaining();
  if (!command.empty() && command.front() == "--") {
    command.erase(command.begin());
  } else if (!command.empty() && command.front().starts_with('-')) {
    throw BadInput{
        fmt::format("{}; see `{} --help`", why_no_flag(*app_, command.front()), app_->get_name())};
  }
  if (command.empty() && !is_optional)
    throw BadInput{fmt::format("no command is given; try `{} -- ./app`", app_->get_name())};
  return command;
}

}  // namespace locus::cli
