// Slurm's SPANK plugin. It places a task only in slurm_spank_task_init, which runs in the task's
// own process, after Slurm has bound it and has become the job's user. Every hook succeeds, as a
// failure would end the job or drain the node.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>
}
#pragma GCC visibility pop

#include "common/place_task.hpp"
#include "core/text.hpp"
#include "os/input.hpp"

namespace locus::plugin {
namespace {

/// From srun to the tasks. With this prefix it passes --export=NONE.
constexpr const char* own_choice_variable = "SLURM_LOCUS_OWN_BINDING";

/// Slurm's callback for an option has no other place to leave it.
std::optional<std::string>& job_option() {
  static std::optional<std::string> text;
  return text;
}

int take_option(int /*id*/, const char* text, int /*is_remote*/) {
  job_option() = text && *text != '\0' && text != std::string_view{"(null)"} ? text : "on";
  return 0;
}

bool chooses_cpus(std::string_view binding) {
  return std::ranges::any_of(split(binding, ','), [](std::string_view word) {
    return !word.empty() && !std::string_view{"verbose"}.starts_with(word) &&
           !std::string_view{"quiet"}.starts_with(word);
  });
}

/// On the node, `--cpu-bind=cores` looks just like Slurm's default, so only srun can tell. It takes
/// any start of a flag's name that is not ambiguous.
bool has_own_binding(std::size_t command_words) {
  const std::string line = read_if_possible("/proc/self/cmdline");
  std::vector<std::string_view> flags = split(line, '\0');
  flags.resize(flags.size() - std::min(flags.size(), command_words + 1));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): srun's threads leave the variables alone
  const char* inherited = std::getenv("SLURM_CPU_BIND");
  bool is_own = inherited != nullptr && chooses_cpus(inherited);
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    if (flag->starts_with("--pty")) return true;
    if (!flag->starts_with("--cpu-b") && !flag->starts_with("--cpu_b")) continue;
    const std::size_t equals = flag->find('=');
    if (equals != std::string_view::npos) {
      is_own = chooses_cpus(flag->substr(equals + 1));
    } else if (flag + 1 != flags.end()) {
      is_own = chooses_cpus(*(flag + 1));
    }
  }
  return is_own;
}

std::span<char*> command_of(spank_t spank) {
  int count = 0;
  char** words = nullptr;
  if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS) return {};
  return {words, static_cast<std::size_t>(count)};
}

template <class Number>
Number item_of(spank_t spank, spank_item_t item) {
  Number number{};
  if (spank_get_item(spank, item, &number) != ESPANK_SUCCESS)
    throw Error{"Slurm does not describe it"};
  return number;
}

void place_slurm_task(spank_t spank, std::span<char*> arguments) {
  // Batch scripts, interactive shells and the extern step have the ids above.
  constexpr std::uint32_t last_real_step = 0xfffffff0;
  const Wish wish{std::ranges::count(arguments, std::string_view{"opt-in"}) != 0, job_option()};
  if (wish.is_off() || item_of<std::uint32_t>(spank, S_JOB_STEPID) > last_real_step) return;
  const std::span<char*> command = command_of(spank);
  const Environment environment = Environment::from_entries(item_of<char**>(spank, S_JOB_ENV));
  if (command.empty() ||
      places_by_itself(command.front(), command.size() > 1 ? command[1] : nullptr) ||
      (environment.has(own_choice_variable) && !wish.has_asked()))
    return;
  // A misspelt `opt-in` must not place every job of the site.
  for (const std::string_view word : arguments) {
    if (word != "opt-in")
      throw BadInput{"plugstack.conf gives locus " + quote(word) + ", but it takes only 'opt-in'"};
  }
  const TaskPlan plan =
      plan_task(wish, environment,
                {.launcher = &srun_launcher,
                 .local_rank = static_cast<unsigned>(item_of<int>(spank, S_TASK_ID)),
                 .local_size = item_of<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT),
                 .rank = item_of<std::uint32_t>(spank, S_TASK_GLOBAL_ID),
                 .size = item_of<std::uint32_t>(spank, S_JOB_TOTAL_TASK_COUNT),
                 .starter = Ancestor{getppid()}});
  plan.enter();
  for (const auto& [name, value] : plan.variables) {
    if (value) {
      spank_setenv(spank, name.c_str(), value->c_str(), 1);
    } else {
      spank_unsetenv(spank, name.c_str());
    }
  }
}

template <class Work>
int never_failing(Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    say_unplaced(error.what());
  }
  return ESPANK_SUCCESS;
}

}  // namespace
}  // namespace locus::plugin

using namespace locus::plugin;

#pragma GCC visibility push(default)
extern "C" {

// SPANK_PLUGIN() would give these internal linkage in C++.
// NOLINTBEGIN(modernize-avoid-c-arrays,cppcoreguidelines-avoid-c-arrays)
extern const char plugin_name[] = "locus";
extern const char plugin_type[] = "spank";
// NOLINTEND(modernize-avoid-c-arrays,cppcoreguidelines-avoid-c-arrays)
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;

int slurm_spank_init(spank_t spank, int /*ac*/, char** /*argv*/) {
  return never_failing([&] {
    constexpr int value_is_optional = 2;
    static std::string name = "locus";
    static std::string value = "off|on|FLAGS";
    static std::string help = "Give each task the cores, memory and NIC beside its GPU";
    static spank_option option{name.data(), value.data(), help.data(), value_is_optional,
                               0,           take_option};
    spank_option_register(spank, &option);
  });
}

int slurm_spank_local_user_init(spank_t spank, int /*ac*/, char** /*argv*/) {
  return never_failing([&] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): as Slurm's manual has plugins do it
    has_own_binding(command_of(spank).size()) ? setenv(own_choice_variable, "1", 1)
                                              : unsetenv(own_choice_variable);
  });
}

int slurm_spank_task_init(spank_t spank, int ac, char** argv) {
  return never_failing([&] { place_slurm_task(spank, {argv, static_cast<std::size_t>(ac)}); });
}
}
#pragma GCC visibility pop
