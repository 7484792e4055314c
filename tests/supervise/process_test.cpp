#include <sys/wait.h>

#include <gmock/gmock.h>

#include "launch/kernel_binding.hpp"
#include "launch/program.hpp"
#include "launch/spawn.hpp"
#include "supervise/descendants.hpp"
#include "supervise/guard.hpp"

namespace locus {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

ProcessSpec shell(std::string script) { return {.command = {"sh", "-c", std::move(script)}}; }

pid_t start(const ProcessSpec& spec) { return spawn(spec, Inheritance::of_this_process()).pid; }

int reap(pid_t child) {
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return status;
}

/// Empty once every writer has closed the pipe.
std::string read_some(const Pipe& pipe) {
  std::string text(4096, '\0');
  text.resize(checked(read(pipe.reader.number(), text.data(), text.size()), "read"));
  return text;
}

void ignore_report(std::string_view /*text*/) {}

int fatal_signal(pid_t child) {
  const int status = reap(child);  // an old glibc's WTERMSIG takes only a variable
  return WTERMSIG(status);
}

TEST(Spawn, GivesTheProcessItsEnvironmentFolderStreamsAndCpus) {
  Pipe output;
  ProcessSpec spec = shell("echo $WORD $(pwd) $(grep Cpus_allowed_list /proc/self/status)");
  const CpuSet own = read_affinity();
  spec.environment = {{"WORD", "hello"}};
  spec.directory = "/proc";
  spec.streams[STDOUT_FILENO] = output.writer.number();
  spec.binding.cpus = {own.last()};
  EXPECT_EQ(reap(start(spec)), 0);
  EXPECT_EQ(read_some(output),
            "hello /proc Cpus_allowed_list: " + spec.binding.cpus.to_list() + "\n");
  EXPECT_EQ(read_affinity(), own);
}

TEST(Spawn, SaysWhichStepFailedAndLeavesNoChild) {
  EXPECT_THAT([] { start({.command = {"true"}, .directory = "/proc/absent"}); },
              ThrowsMessage<BadInput>(HasSubstr("/proc/absent")));
  EXPECT_THAT([] { start({.command = {"true"}, .binding = {.cpus = {CpuId{60'000}}}}); },
              ThrowsMessage<SystemError>(HasSubstr("60000")));
  EXPECT_THAT([] { start({.command = {"true"}, .environment = {{"PATH", "/proc"}}}); },
              ThrowsMessage<CannotExecute>("true: command not found"));
  EXPECT_THROW(start({}), BadInput);
  EXPECT_FALSE(has_children());
}

TEST(ExecuteInPlace, BecomesTheCommandInTheNewEnvironment) {
  EXPECT_EXIT(execute_in_place({"sh", "-c", "exit $STATUS"}, {{"STATUS", "9"}}),
              testing::ExitedWithCode(9), "");
}

TEST(ExecuteInPlace, SearchesTheNewPath) {
  EXPECT_THAT([] { execute_in_place({"false"}, {{"PATH", "/proc"}}); },
              testing::Throws<CannotExecute>(testing::Property(&CannotExecute::status, 127)));
}

TEST(KillProcessTree, EndsADetachedDescendantAndSparesASibling) {
  Pipe output;
  const pid_t sibling = start({.command = {"sleep", "600"}});
  ProcessSpec spec = shell("(setsid sleep 600 &); echo ready; sleep 600");
  spec.streams[STDOUT_FILENO] = output.writer.number();
  spec.is_isolated = true;
  const pid_t child = start(spec);
  output.writer.close();
  EXPECT_EQ(read_some(output), "ready\n");

  kill_process_tree(child);
  EXPECT_EQ(read_some(output), "");
  EXPECT_EQ(fatal_signal(child), SIGKILL);
  kill(sibling, SIGTERM);
  EXPECT_EQ(fatal_signal(sibling), SIGTERM);
}

TEST(SendSignal, SparesALaterOwnerOfTheId) {
  const pid_t child = start({.command = {"sleep", "600"}});
  const Process process = descendants_of(getpid()).at(0);
  Process earlier = process;
  --earlier.start_time;
  EXPECT_FALSE(send_signal(earlier, SIGKILL));
  EXPECT_TRUE(send_signal(process, SIGTERM));
  EXPECT_EQ(fatal_signal(child), SIGTERM);
}

TEST(RunGuarded, PassesOnReportsAndTheStatus) {
  const auto work = [](Supervisor& supervisor) {
    supervisor.spawn(shell("exit 3"));
    std::vector<pollfd> nothing;
    Event event;
    while (!std::holds_alternative<Ended>(event)) event = supervisor.wait(nothing, never);
    supervisor.report(std::get<Ended>(event).describe());
    return 42;
  };
  std::vector<std::string> reports;
  EXPECT_EQ(run_guarded(work, [&](std::string_view text) { reports.emplace_back(text); }), 42);
  EXPECT_THAT(reports, ElementsAre("exited with status 3"));
}

TEST(RunGuarded, EndsWhatWasStartedWhenTheWorkThrows) {
  Pipe output;
  const auto work = [&](Supervisor& supervisor) -> int {
    ProcessSpec spec = shell("setsid sleep 600 & sleep 600");
    spec.streams[STDOUT_FILENO] = output.writer.number();
    supervisor.spawn(spec);
    throw BadInput{"no good"};
  };
  EXPECT_THAT([&] { run_guarded(work, ignore_report); }, ThrowsMessage<Error>("no good"));
  output.writer.close();
  EXPECT_EQ(read_some(output), "");
}

TEST(RunGuarded, LeavesTheCallersChildrenAndSignalMaskAlone) {
  const pid_t other = start({.command = {"sleep", "600"}});
  EXPECT_EQ(run_guarded([](Supervisor&) { return 0; }, ignore_report), 0);
  const sigset_t mask = Inheritance::of_this_process().signal_mask;
  EXPECT_EQ(sigismember(&mask, SIGTERM), 0);
  kill(other, SIGTERM);
  EXPECT_EQ(fatal_signal(other), SIGTERM);
}

}  // namespace
}  // namespace locus
