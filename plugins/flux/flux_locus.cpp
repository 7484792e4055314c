// The plugin of Flux's job shell, which runs as the job's user. A task's variables can be changed
// only in `task.init`, before the shell forks it, and its binding only in `task.exec`, after that.
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "common/place_task.hpp"
#include "core/hostlist.hpp"
#include "flux/shell_api.hpp"
#include "formats/flux/rv1.hpp"
#include "gpu/backend.hpp"
#include "markup/json_reader.hpp"

namespace locus::plugin {
namespace {

constexpr int own_shell = -1;

std::string owned_text(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner{text, std::free};
  return text ? text : "";
}

/// `-o locus` alone is the number 1.
std::optional<std::string> shell_option(flux_shell* shell, const char* name) {
  char* json = nullptr;
  if (flux_shell_getopt(shell, name, &json) <= 0) return std::nullopt;
  const std::string text = owned_text(json);
  const JsonDocument document{text};
  if (document.root().is_string()) return document.root().string();
  return text == "0" || text == "false" ? "off" : "on";
}

Environment shells_environment(flux_shell* shell) {
  char* json = nullptr;
  if (flux_shell_get_environ(shell, &json) < 0)
    throw Error{"Flux does not tell the job's variables"};
  const JsonDocument document{owned_text(json)};
  EnvironmentChanges variables;
  for (const JsonValue& member : document.root().members())
    variables.emplace(member.key(), member.string());
  return Environment{}.with(variables);
}

LaunchedRank flux_rank(flux_shell* shell, shell_task* task, const Environment& of_shell) {
  int local_rank = 0;
  int local_size = 0;
  int rank = 0;
  char* json = nullptr;
  const char* cores = nullptr;
  if (flux_shell_task_info_unpack(task, "{s:i s:i}", "localid", &local_rank, "rank", &rank) < 0 ||
      flux_shell_rank_info_unpack(shell, own_shell, "{s:i s:{s:s}}", "ntasks", &local_size,
                                  "resources", "cores", &cores) < 0 ||
      flux_shell_get_info(shell, &json) < 0)
    throw Error{"Flux does not describe it"};
  // The shell's own cores_per_slot is not what was asked for, if the job has whole nodes.
  const JsonDocument job{owned_text(json)};
  return {.launcher = &flux_launcher,
          .local_rank = static_cast<unsigned>(local_rank),
          .local_size = static_cast<unsigned>(local_size),
          .rank = rank,
          .size = job.root().at("ntasks").unsigned_number(),
          .starter = Ancestor{getpid(), of_shell},
          .cores = parse_idset(cores),
          .cores_per_slot = cores_per_slot(job.root().at("jobspec").dump())};
}

bool stands_back(flux_shell* shell, const Wish& wish, const flux_command* command) {
  const char* program = flux_cmd_arg(command, 0);
  const std::string binding = shell_option(shell, "cpu-affinity").value_or("on");
  const bool has_own_wish = binding == "off" || shell_option(shell, "pty");
  return wish.is_off() || !program || places_by_itself(program, flux_cmd_arg(command, 1)) ||
         (binding != "on" && binding != "off") || (has_own_wish && !wish.has_asked());
}

TaskPlan plan_flux_task(flux_plugin* plugin) {
  flux_shell* shell = flux_plugin_get_shell(plugin);
  int is_opt_in = 0;
  const bool is_conf_faulty = flux_plugin_conf_unpack(plugin, "{}") == 0 &&
                              flux_plugin_conf_unpack(plugin, "{s?b !}", "opt_in", &is_opt_in) != 0;
  const Wish wish{is_opt_in != 0, shell_option(shell, "locus")};
  shell_task* task = flux_shell_current_task(shell);
  flux_command* command = flux_shell_task_cmd(task);
  if (stands_back(shell, wish, command)) return {};
  // A misspelt `opt_in` must not place every job of the site.
  if (is_conf_faulty) throw BadInput{"the plugin's conf may hold only opt_in = true or false"};

  const Environment of_shell = shells_environment(shell);
  EnvironmentChanges of_task;
  for (const char* name : gpu_mask_variables()) {
    if (const char* mask = flux_cmd_getenv(command, name)) of_task[name] = mask;
  }
  TaskPlan plan = plan_task(wish, of_shell.with(of_task), flux_rank(shell, task, of_shell));
  for (const auto& [name, value] : plan.variables) {
    if (value) {
      flux_cmd_setenvf(command, 1, name.c_str(), "%s", value->c_str());
    } else {
      flux_cmd_unsetenv(command, name.c_str());
    }
  }
  return plan;
}

int on_task_init(flux_plugin* plugin, const char* /*topic*/, flux_plugin_arg* /*arguments*/,
                 void* data) {
  TaskPlan& plan = *static_cast<TaskPlan*>(data);
  // The tasks start one by one, and a fault would delay each of them again.
  if (plan.variables.empty() && !plan.warnings.empty()) return 0;
  try {
    plan = plan_flux_task(plugin);
  } catch (const std::exception& error) {
    plan = TaskPlan::unplaced(error.what());
  }
  return 0;
}

int on_task_exec(flux_plugin* /*plugin*/, const char* /*topic*/, flux_plugin_arg* /*arguments*/,
                 void* data) {
  try {
    static_cast<const TaskPlan*>(data)->enter();
  } catch (const std::exception& error) {
    say_unplaced(error.what());
  }
  return 0;
}

}  // namespace
}  // namespace locus::plugin

int flux_plugin_init(flux_plugin* plugin) {
  flux_plugin_set_name(plugin, "locus");
  static locus::plugin::TaskPlan of_next_task;
  flux_plugin_add_handler(plugin, "task.init", locus::plugin::on_task_init, &of_next_task);
  flux_plugin_add_handler(plugin, "task.exec", locus::plugin::on_task_exec, &of_next_task);
  return 0;
}
