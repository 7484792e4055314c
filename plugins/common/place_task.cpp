// A child makes the plan. So the task survives a crash or a hang, of locus or of a GPU
// driver's library, and no such library is loaded into it.
#include "common/place_task.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "core/text.hpp"
#include "emit/rank_variables.hpp"
#include "launch/kernel_binding.hpp"
#include "locus/formats/plan_json.hpp"
#include "os/system.hpp"
#include "rank/bind_rank.hpp"
#include "rank/mps.hpp"

namespace locus::plugin {
namespace {

/// NVML can take some seconds to start on a node whose GPUs are idle.
constexpr std::chrono::milliseconds planners_time{30'000};

void write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = uninterrupted([&] { return write(descriptor, text.data(), text.size()); });
    if (size <= 0) return;
    text.remove_prefix(size);
  }
}

void say(std::string_view line) { write_all(STDERR_FILENO, "locus: " + printable(line) + "\n"); }

bool is_word(const std::optional<std::string>& option, std::string_view word) {
  return option && equal_ignoring_case(trim(*option), word);
}

/// As JSON, or else the cause of the failure.
std::string planners_answer(const Wish& wish, const Environment& environment,
                            const LaunchedRank& rank) {
  try {
    RankRequest request{.source = {.environment = environment},
                        .choices = {.prefers_common_mask = true},
                        .launched = rank};
    const OptionTexts flags =
        read_flags(is_word(wish.option, "on") ? "" : wish.option.value_or(""), options_of(request));
    note_given_options(request, [&](const std::string& name) { return flags.contains(name); });
    Plan plan = place_this_rank(request).plan;
    plan.ranks.front().rank = plan.ranks.front().local_rank = 0;  // a plan has no gaps
    plan.ranks.front().host = "localhost";
    return to_json(plan);
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// It lives until this object ends, and so keeps an MPS daemon that it has joined.
class Planner {
 public:
  explicit Planner(const std::function<std::string()>& work)
      : pid_{checked(fork(), "start a process")} {
    if (pid_ != 0) {
      pipe_.writer.close();
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    write_all(pipe_.writer.number(), work());
    pipe_.writer.close();
    std::this_thread::sleep_for(planners_time);
    _exit(0);
  }
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  ~Planner() {
    kill(pid_, SIGKILL);
    // One that hangs in the kernel would never end.
    uninterrupted([&] { return waitpid(pid_, nullptr, has_hung_ ? WNOHANG : 0); });
  }

  std::string answer() {
    std::string text;
    std::array<char, 4096> block{};
    for (pollfd watched{pipe_.reader.number(), POLLIN, 0};;) {
      has_hung_ = uninterrupted([&] { return poll(&watched, 1, planners_time.count()); }) <= 0;
      if (has_hung_) return "planning has taken too long";
      const ssize_t size =
          uninterrupted([&] { return read(watched.fd, block.data(), block.size()); });
      if (size <= 0) return text.empty() ? "planning has crashed; please report that" : text;
      text.append(block.data(), size);
    }
  }

 private:
  Pipe pipe_;
  pid_t pid_;
  bool has_hung_ = false;
};

TaskPlan for_task(const Wish& wish, Plan plan) {
  RankPlan& row = plan.ranks.front();
  if (const auto folder = row.env.find(mps_folder_variable); folder != row.env.end())
    hold_mps(folder->second.value_or(""));
  const Binding binding = binding_of(row, plan.enforcement);
  const CpuSet earlier = read_affinity();
  if (!row.env.empty())
    row.env[plugin_variable] =
        (binding.cpus.empty() ? earlier : binding.cpus).to_list() + ":" + earlier.to_list();
  std::erase_if(plan.warnings, [&](const Warning& warning) {
    return !wish.has_asked() && warning.id != "not-placed" && warning.id != "default-unmet";
  });
  return {binding, std::move(row.env), std::move(plan.warnings)};
}

}  // namespace

bool Wish::has_asked() const { return option && !is_word(option, "off"); }
bool Wish::is_off() const { return option ? !has_asked() : is_opt_in; }

bool places_by_itself(std::string_view program, const char* first_argument) {
  constexpr auto names = std::to_array<std::string_view>(
      {"locus", "orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy", "mpispawn",
       "mpirun", "mpiexec", "flux", "flux-broker"});
  const std::string_view name = split(program, '/').back();
  // These stand in for a rank, to tell what it would get.
  const std::string_view verb = first_argument ? first_argument : "";
  if (name == "locus" && (verb == "report" || verb == "check")) return false;
  return std::ranges::count(names, name.substr(0, name.find('.'))) != 0;
}

TaskPlan TaskPlan::unplaced(std::string_view cause) {
  return {.warnings = {warning_of("not-placed", "this task is not placed: {}", cause)}};
}

void TaskPlan::enter() const {
  bind_this_thread(binding);  // the planner has tried it, and has warned
  for (const Warning& warning : warnings) say(with_id(warning));
}

TaskPlan plan_task(const Wish& wish, const Environment& environment, const LaunchedRank& rank) {
  Planner planner{[&] { return planners_answer(wish, environment, rank); }};
  const std::string answer = planner.answer();
  return answer.starts_with('{') ? for_task(wish, parse_plan(answer)) : TaskPlan::unplaced(answer);
}

void say_unplaced(std::string_view cause) noexcept {
  try {
    TaskPlan::unplaced(cause).enter();
  } catch (const std::exception&) {
    return;  // out of memory
  }
}

}  // namespace locus::plugin
