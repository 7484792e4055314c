// `locus snapshot`: saves a node for a bug report.
#include "snapshot/snapshot.hpp"

#include <unistd.h>

#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/hostlist.hpp"
#include "locus/core/error.hpp"
#include "os/system.hpp"

namespace locus::cli {

namespace {

/// In a folder, the file is named after this node, so that many nodes can be given the same -o.
std::string snapshot_path(const std::string& output, const Environment& environment) {
  std::error_code error;
  if (output == "-" || !(output.ends_with('/') || std::filesystem::is_directory(output, error)))
    return output;
  const std::string host{environment.get("SLURMD_NODENAME").value_or(kernels_host_name())};
  require_host_name(host);
  std::filesystem::create_directories(output, error);
  if (error) {
    throw SystemError{fmt::format("cannot make the folder {}: {}", quote(output), error.message())};
  }
  return std::filesystem::path{output} / (host + ".tar.gz");
}

}  // namespace

int snapshot_command(Arguments& arguments, const Environment& environment) {
  std::optional<std::string> output;
  std::optional<std::string> from;
  bool keep_names = false;
  bool anonymize = false;
  arguments.text("-o,--output", "FILE", output,
                 "The .tar.gz to write; a folder/ for HOST.tar.gz in it;\nor - for stdout");
  arguments.flag(
      "--keep-names", keep_names,
      "Keep the host's name, addresses, GUIDs, UUIDs and cgroup names, for the site's own use");
  arguments.flag("--anonymize", anonymize, "Replace those; this is the default");
  arguments.text("--from", "SOURCE", from,
                 "In place of this machine: a folder or tarball that holds sys/");
  arguments.parse();
  if (!output) throw BadInput{"name the file to write, as in: locus snapshot -o node.tar.gz"};
  if (keep_names && anonymize) throw BadInput{"give --keep-names or --anonymize, not both"};
  if (*output == "-" && isatty(STDOUT_FILENO) == 1) {
    throw BadInput{"a snapshot is binary; send it to a file or a pipe"};
  }

  if (!from) output = snapshot_path(*output, environment);
  print_to(output, take_snapshot(from, keep_names ? Identifiers::kept : Identifiers::replaced));
  return 0;
}

}  // namespace locus::cli
