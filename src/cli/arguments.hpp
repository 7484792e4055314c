// A command's flags and its help, on top of CLI11.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/warnings.hpp"
#include "locus/core/environment.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
}

namespace locus::cli {

/// Thrown by Arguments::parse for `--help`.
struct HelpRequest {
  std::string text;
};

/// The name's ending if other programs take the file's format from it, such as `.png`; else empty.
std::string format_ending_of(std::string_view path);

/// One command's flags. A command declares them and then calls parse(). This keeps CLI11, which is
/// slow to compile, in one file.
class Arguments {
 public:
  using Take = std::function<void(const std::string&)>;

  Arguments(std::string_view command, std::string_view summary, std::span<const std::string> words,
            const Environment& environment);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  /// The heading in the help for the flags that follow.
  void group(std::string title) { group_ = std::move(title); }
  /// Text for the end of the help.
  void footer(const std::string& text);

  void flag(const std::string& names, bool& target, const std::string& help);
  void flag(const std::string& names, std::function<void()> take, const std::string& help);
  /// A switch that also takes `=no`, since a default may have turned it on.
  void yes_or_no(const std::string& names, Take take, const std::string& help);
  /// `take` may throw BadInput. A name without dashes is a positional argument.
  void value(const std::string& names, const std::string& placeholder, Take take,
             const std::string& help);
  /// The same for a flag that may be repeated.
  void values(const std::string& names, const std::string& placeholder, Take take,
              const std::string& help);
  /// The same for a flag that takes all the words up to the next flag.
  void list(const std::string& names, const std::string& placeholder, Take take,
            const std::string& help);
  void text(const std::string& names, const std::string& placeholder,
            std::optional<std::string>& target, const std::string& help);
  void number(const std::string& names, std::optional<unsigned>& target, unsigned least,
              unsigned most, const std::string& help);
  /// `take` is given the position of the chosen word.
  void choice(const std::string& names, std::vector<std::string> words,
              std::function<void(std::size_t)> take, const std::string& help);
  /// The first word is the default.
  void choice(const std::string& names, std::vector<std::string> words, std::string& target,
              const std::string& help);

  /// Lets `--ignore` take these ids too, and several words.
  void may_ignore(std::vector<std::string> ids) { more_ids_ = std::move(ids); }

  /// Adds `--ignore` and `--quiet`. Throws BadInput or HelpRequest.
  void parse();
  /// The same, and returns the command that follows the flags, word for word. It may be
  /// absent if `is_optional` is true once the flags are parsed.
  std::vector<std::string> parse_with_command(const bool& is_optional = false);

  WarningFilter& warning_filter() { return filter_; }
  /// Prints those that the user wants, each once.
  void warn(const Warnings& warnings);

  /// Notes that an option has its value from elsewhere.
  void note_default(const std::string& flag, std::string origin) {
    origins_[flag] = std::move(origin);
  }
  /// The message, and where the defaults of the flags that it names come from.
  std::string with_origins(std::string message) const;

  /// The files and sources that were named.
  std::vector<std::string> inputs() const;
  bool was_given(const std::string& flag) const;
  /// A flag that was given under one of these headings.
  std::optional<std::string> given_in(const std::vector<std::string>& titles) const;
  /// Throws BadInput if a flag under one of these headings was given, although `flag` replaces
  /// them.
  void refuse_groups(const std::vector<std::string>& titles, std::string_view flag) const;

 private:
  std::unique_ptr<CLI::App> app_;
  std::span<const std::string> words_;
  const Environment& environment_;
  std::string group_ = "Options";
  std::vector<std::string> more_ids_;
  std::map<std::string, std::string> origins_;
  WarningFilter filter_;
};

}  // namespace locus::cli
