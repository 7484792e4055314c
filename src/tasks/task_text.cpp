// A run's progress bar and summary.
#include <fmt/format.h>

#include "core/text.hpp"
#include "tasks/task_tally.hpp"

namespace locus {
namespace {

std::string utilisation(double booked, std::size_t units, std::string_view noun, double seconds) {
  const double capacity = static_cast<double>(units) * seconds;
  return fmt::format("{:.0f}% of {}", capacity > 0 ? 100 * booked / capacity : 0,
                     count_of(units, noun));
}

}  // namespace

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string filled_bar(std::size_t ended, std::size_t total) {
  constexpr std::size_t width = 20;
  const std::size_t filled = total == 0 ? 0 : width * ended / total;
  return fmt::format("[{:<{}}] {}/{}", std::string(filled, '#'), width, ended, total);
}

std::string progress_bar(const TaskTally& tally) {
  std::string text =
      fmt::format("{}, {} running", filled_bar(tally.ended(), tally.total), tally.running);
  if (tally.failed != 0) text += fmt::format(", {} failed", tally.failed);
  return fmt::format("{}, {}", text, clock_time(tally.seconds));
}

std::string task_summary(const TaskTally& tally, bool simulated) {
  std::string text =
      fmt::format("{}: {} done, {} failed, {} rejected", count_of(tally.total, "task"), tally.done,
                  tally.failed, tally.rejected);
  if (tally.ended() < tally.total)
    text += fmt::format(", {} unfinished", tally.total - tally.ended());
  if (tally.earlier != 0) text += fmt::format(" ({} in earlier runs)", tally.earlier);
  text += fmt::format("\n{} time: {:.2f} s", simulated ? "Simulated" : "Wall", tally.seconds);
  if (tally.seconds >= 60) text += fmt::format(" ({})", clock_time(tally.seconds));
  text += "\nUtilisation: " + utilisation(tally.core_seconds, tally.cores, "core", tally.seconds);
  if (tally.gpus != 0)
    text += ", " + utilisation(tally.gpu_seconds, tally.gpus, "GPU", tally.seconds);
  return text + "\n";
}

}  // namespace locus
