// The list of commands, and their exit status.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <span>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/text.hpp"
#include "locus/core/error.hpp"
#include "os/input.hpp"

namespace locus::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(Arguments&, const Environment&);
  bool passes_status_on = false;  ///< so its own failure needs a status that programs seldom use

  /// In words.
  std::size_t length() const { return std::ranges::count(name, ' ') + 1; }
};

constexpr std::array commands{
    Command{"show", "Show which cores, memory, GPUs and NICs belong together", show_command},
    Command{"plan", "Say what each rank would get", plan_command},
    Command{"run", "Start the ranks of one node, each bound to its own", run_command, true},
    Command{"exec", "Bind one rank of another launcher, and become the command", exec_command,
            true},
    Command{"report", "Show where a job's ranks really are, in one table", report_command},
    Command{"claim", "Wait for free GPUs with their cores, and run a command on them",
            claim_command, true},
    Command{"ps", "Show who holds and who waits for this node's GPUs and cores", ps_command},
    Command{"tasks", "Run many tasks, each inside a NUMA domain", tasks_command},
    Command{"check", "Find what slows the node, a job or running processes", check_command},
    Command{"compare", "Measure what placement gains for a job", compare_command},
    Command{"explain", "Say what a warning or finding means, and what to do", explain_command},
    Command{"config", "Show each option's default, and where it comes from", config_command},
    Command{"fabric", "Show the switches between hosts, or write them for Slurm", fabric_command},
    Command{"discover", "Write the node's topology as a file", discover_command},
    Command{"snapshot", "Save the node in a small archive, for a bug report", snapshot_command},
    Command{"nic", "Name the NIC that a process should use", nic_command},
    Command{"distances", "Give the distance from some CPUs to every NIC and GPU",
            distances_command},
    Command{"groups", "Say which ranks of a plan share what; rings and trees", groups_command},
    Command{"rv1 encode", "Write the node as a Flux resource set", rv1_encode_command},
    Command{"rv1 decode", "Check, unite or summarise Flux resource sets", rv1_decode_command},
};

std::string usage() {
  std::string text =
      "Gives each rank of a job the cores, memory, GPU and NIC that belong together.\n"
      "Usage: locus COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands)
    text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  return text +
         "\n`locus COMMAND --help` lists a command's options; `locus --version` gives the "
         "version.\n";
}

const Command* find_command(std::span<const std::string> words) {
  const auto* found = std::ranges::find_if(commands, [&](const Command& command) {
    return words.size() >= command.length() &&
           join(words.first(command.length()), " ") == command.name;
  });
  return found == commands.end() ? nullptr : found;
}

int run_without_command(std::span<const std::string> words) {
  if (words.empty() || words.front() == "--help" || words.front() == "-h" ||
      words.front() == "help") {
    print(usage());
    return words.empty() ? 2 : 0;
  }
  if (words.front() != "--version") {
    throw BadInput{
        fmt::format("{} is no command; the commands are {}", quote(words.front()),
                    join(commands, ", ", [](const Command& command) { return command.name; }))};
  }
  print("locus " LOCUS_VERSION "\n");
  return 0;
}

int run(const Command& command, std::span<const std::string> words) {
  const Environment environment = Environment::from_entries(environ);
  Arguments arguments{command.name, command.summary, words, environment};
  try {
    return command.run(arguments, environment);
  } catch (const std::bad_alloc&) {
    const std::string inputs = join(arguments.inputs(), ", ", name_of_input);
    throw SystemError{out_of_memory_for(inputs.empty() ? "a job of this size" : inputs)};
  } catch (const Unsatisfiable& error) {
    throw Unsatisfiable{arguments.with_origins(error.what())};
  } catch (const BadInput& error) {
    throw BadInput{arguments.with_origins(error.what())};
  } catch (const HelpRequest& help) {
    print(help.text);
    return 0;
  }
}

int dispatch(std::span<const std::string> words) {
  reserve_closed_streams();
  const Command* command = find_command(words);
  try {
    return command ? run(*command, words.subspan(command->length())) : run_without_command(words);
  } catch (const std::exception& error) {
    report(error.what());
    if (command && command->passes_status_on) return 125;
    return dynamic_cast<const BadInput*>(&error) ? 2 : 1;
  }
}

}  // namespace
}  // namespace locus::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  return locus::cli::dispatch(std::vector<std::string>{argv + std::min(argc, 1), argv + argc});
}
