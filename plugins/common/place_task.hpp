// What the plugins of Slurm and Flux do alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launcher/launcher.hpp"
#include "locus/launch/binding.hpp"

namespace locus::plugin {

/// What the site's line and the job's option say.
struct Wish {
  bool is_opt_in = false;
  std::optional<std::string> option;  ///< `off`, `on`, or flags of `locus exec`

  /// Only such a job is placed in spite of its own binding flags, and hears all warnings.
  bool has_asked() const;
  bool is_off() const;
};

/// Whether the program is a launcher or its daemon, whose own children must find all of the job's
/// CPUs; or locus, which does the placing itself. `first_argument` may be null.
bool places_by_itself(std::string_view program, const char* first_argument);

struct TaskPlan {
  Binding binding;
  EnvironmentChanges variables;  ///< none if the task stays as it is
  Warnings warnings;

  static TaskPlan unplaced(std::string_view cause);
  /// In the task's own process: binds it, and writes the warnings to its stderr. Throws
  /// SystemError.
  void enter() const;
};

/// The caller has the CPUs that the task would inherit. It keeps the job's MPS daemon, if any.
TaskPlan plan_task(const Wish& wish, const Environment& environment, const LaunchedRank& rank);

void say_unplaced(std::string_view cause) noexcept;

}  // namespace locus::plugin
