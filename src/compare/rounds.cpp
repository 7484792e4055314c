#include "compare/rounds.hpp"

#include <algorithm>
#include <cmath>

#include "compare/reach.hpp"
#include "compare/timed_run.hpp"
#include "config/variant.hpp"
#include "core/text.hpp"
#include "tasks/task_console.hpp"
#include "tasks/task_tally.hpp"

namespace locus {
namespace {

/// Without --timeout, a run has hung once it has taken this many times the slowest good one.
constexpr double hang_factor = 10;
constexpr double least_hang_seconds = 5;

/// Every run must get the same input. Only a file can give it again.
class RepeatedInput {
 public:
  int rewound() const {
    struct stat facts{};
    const bool is_file = fstat(STDIN_FILENO, &facts) == 0 && S_ISREG(facts.st_mode);
    return is_file && lseek(STDIN_FILENO, start_, SEEK_SET) >= 0 ? STDIN_FILENO : none_.number();
  }

 private:
  off_t start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  Descriptor none_{checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")};
};

class Rounds {
 public:
  Rounds(Supervisor& supervisor, const RoundSettings& settings, Comparison& comparison)
      : supervisor_{supervisor},
        settings_{settings},
        comparison_{comparison},
        variants_{comparison.variants},
        receipts_(variants_.size()),
        may_be_elsewhere_{may_start_elsewhere(comparison.command, settings.environment)} {}

  int run() {
    // The first run pays for cold caches, which is no variant's fault.
    measure(Comparison::unbound, true);
    for (std::size_t round = 0; round < comparison_.runs && stop_signal_ == 0; ++round) {
      for (std::size_t position = 0; position < variants_.size(); ++position)
        measure(variant_at(round, position, variants_.size()), false);
      if (round == 0 && stop_signal_ == 0) warn_if_unreached();
    }
    comparison_.is_complete = stop_signal_ == 0;
    comparison_.has_missed_locus = comparison_.has_missed_locus && !has_reached_locus();
    console_.hide_bar();
    console_.send();
    return stop_signal_;
  }

 private:
  void measure(std::size_t index, bool is_warm_up) {
    Variant& variant = variants_[index];
    if (variant.failure || stop_signal_ != 0) return;
    show_progress(is_warm_up ? "warming up" : variant.name);
    const std::optional<double> limit = time_limit();
    RunResult result = timed_run(supervisor_, setup_for(variant, limit), socket_, receipts_[index]);
    ++runs_done_;
    stop_signal_ = result.stop_signal;
    may_be_elsewhere_ = may_be_elsewhere_ || result.had_socket;
    if (result.has_survivors) note(survivors_warning());
    note_receipts(variant, receipts_[index]);
    if (stop_signal_ != 0) return;
    const PrintedNumber figure = settings_.metric ? read_printed_number(result.match.value_or(""))
                                                  : PrintedNumber{result.seconds};
    variant.failure = failure_of(result, figure, limit.value_or(0));
    if (variant.failure) {
      variant.failure->output = std::move(result.last_lines);
      return;
    }
    if (!first_match_) first_match_ = result.match;
    slowest_ = std::max(slowest_.value_or(0), result.seconds);
    if (!is_warm_up) variant.figures.push_back(figure.value);
  }

  RunSetup setup_for(const Variant& variant, std::optional<double> limit) const {
    const std::string own = fmt::format("--receipt={} {}", socket_.name(), variant.flags);
    const std::string_view users = settings_.environment.get("LOCUS_OPTIONS").value_or("");
    EnvironmentChanges changes{
        {"LOCUS_OPTIONS", std::string{trim(fmt::format("{} {}", users, own))}}};
    for (const char* name : variant_variables) changes[name] = own;
    return {.process = {.command = comparison_.command,
                        .environment = settings_.environment.with(changes),
                        .streams = {input_.rewound()},
                        .is_isolated = true},
            .limit = limit,
            .metric = settings_.metric,
            .looks_for_sockets =
                !may_be_elsewhere_ && !has_reached_locus() && !comparison_.has_missed_locus};
  }

  std::optional<double> time_limit() const {
    if (settings_.timeout) return settings_.timeout > 0 ? settings_.timeout : std::nullopt;
    if (!slowest_) return std::nullopt;
    return std::ceil(std::max(hang_factor * *slowest_, least_hang_seconds));
  }

  std::optional<VariantFailure> failure_of(const RunResult& result, const PrintedNumber& figure,
                                           double limit) const {
    if (!result.end) {
      return VariantFailure{
          .has_hung = true,
          .cause = fmt::format("was ended after {:g} s; --timeout sets that limit", limit)};
    }
    if (result.end->status != 0) return VariantFailure{.cause = result.end->describe()};
    std::string cause = settings_.metric ? why_no_figure(result.match, figure) : "";
    if (cause.empty()) return std::nullopt;
    return VariantFailure{.lacks_only_figure = true, .cause = std::move(cause)};
  }

  /// Empty if the figure can be compared with the others.
  std::string why_no_figure(const std::optional<std::string>& match,
                            const PrintedNumber& figure) const {
    if (!match) return "printed no line that --metric matches";
    const std::string printed = "printed " + quote(*match);
    if (figure.is_ambiguous) {
      return printed +
             ", which can be read in several ways; print a plain number with a decimal point or, "
             "if these are several numbers, write their separator beside --metric's parentheses";
    }
    if (figure.value == 0) return printed + " as its metric, which is no number above 0";
    if (!first_match_ || read_printed_number(*first_match_).unit == figure.unit) return "";
    return fmt::format("{}, but an earlier run printed {}; print all figures in one unit", printed,
                       quote(*first_match_));
  }

  bool has_reached_locus() const { return std::ranges::any_of(receipts_, &Receipts::has_any); }

  void warn_if_unreached() {
    // A command that has failed may not have got that far.
    if (has_reached_locus() || !slowest_) return;
    constexpr std::string_view remedy =
        "start the ranks with `locus run`, `locus exec`, bind() or a plugin, and let "
        "LOCUS_OPTIONS through to them";
    comparison_.has_missed_locus = !may_be_elsewhere_;
    note(may_be_elsewhere_
             ? warning_of("not-placed",
                          "no rank has told of reaching locus, though one on another node can "
                          "only if its stderr comes back here. If none did, the variants are all "
                          "alike: {}",
                          remedy)
             : warning_of("not-placed",
                          "the command never reached locus, so the variants are all alike; {}",
                          remedy));
  }

  void note_receipts(const Variant& variant, const Receipts& receipts) {
    for (const Warning& warning : receipts.warnings)
      note({fmt::format("{}: {}", quote(variant.name), warning.c_str()), warning.id});
    if (&variant == &variants_[Comparison::unbound]) return;  // it wins over any flag
    for (const auto& [name, text] : variant.options) {
      if (!receipts.fixed.contains(name) || name == "ignore") continue;
      note(warning_of("default-unmet",
                      "{}: its --{} has no effect, since the command's own flag or saved plan "
                      "wins; take that out of the command",
                      quote(variant.name), name));
    }
  }

  void note(const Warning& warning) {
    append(comparison_.warnings, {warning});
    for (const std::string& line : filter_.new_lines({warning})) console_.report(line);
    console_.send();
  }

  void show_progress(std::string_view doing) {
    if (!shows_bar_) return;
    std::size_t left = runs_done_ == 0 ? 1 : 0;
    for (const Variant& variant : variants_)
      left += variant.failure ? 0 : comparison_.runs - variant.figures.size();
    std::string bar = filled_bar(runs_done_, runs_done_ + left) + " runs";
    if (runs_done_ != 0) {
      const double each = Seconds{Clock::now() - start_}.count() / static_cast<double>(runs_done_);
      bar += fmt::format(", {} left", clock_time(each * static_cast<double>(left)));
    }
    console_.show_bar(fmt::format("{}: {}", bar, printable(doing)));
    console_.send();
  }

  Supervisor& supervisor_;
  const RoundSettings& settings_;
  Comparison& comparison_;
  std::vector<Variant>& variants_;
  std::vector<Receipts> receipts_;  ///< for each variant
  bool may_be_elsewhere_;
  ReceiptSocket socket_;
  RepeatedInput input_;
  TaskConsole console_;
  WarningFilter filter_ = settings_.warnings;
  bool shows_bar_ = isatty(STDERR_FILENO) != 0 && settings_.environment.get("TERM") != "dumb";
  Clock::time_point start_ = Clock::now();
  std::optional<double> slowest_;           ///< of the good runs, in seconds
  std::optional<std::string> first_match_;  ///< of the metric, in a good run
  std::size_t runs_done_ = 0;
  int stop_signal_ = 0;
};

}  // namespace

int run_rounds(Supervisor& supervisor, const RoundSettings& settings, Comparison& comparison) {
  return Rounds{supervisor, settings, comparison}.run();
}

}  // namespace locus
