#include "discover/snapshot.hpp"

#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "locus/core/error.hpp"

namespace locus::cli {

int snapshot_command(Arguments& arguments, const Environment& /*environment*/) {
  std::optional<std::string> output;
  std::optional<std::string> from;
  bool anonymize = false;
  arguments.text("-o,--output", "FILE", output, "The .tar.gz to write, or - for stdout");
  arguments.flag("--anonymize", anonymize,
                 "Replace host names, addresses, GUIDs, UUIDs and cgroup names");
  arguments.text("--from", "SOURCE", from,
                 "In place of this machine: a folder or tarball that holds sys/");
  arguments.parse();
  if (!output) throw BadInput{"name the file to write, as in: locus snapshot -o node.tar.gz"};
  if (*output == "-" && isatty(STDOUT_FILENO) == 1) {
    throw BadInput{"a snapshot is binary; send it to a file or a pipe"};
  }

  print_to(output, take_snapshot(from, anonymize ? Identifiers::replaced : Identifiers::kept));
  return 0;
}

}  // namespace locus::cli
