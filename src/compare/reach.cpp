#include "compare/reach.hpp"

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "os/system.hpp"
#include "supervise/descendants.hpp"

namespace locus {
namespace {

bool names_launcher(std::string_view text) {
  constexpr auto names = std::to_array<std::string_view>(
      {"srun", "salloc", "sbatch", "mpirun", "mpiexec", "mpirun_rsh", "flux", "jsrun", "aprun",
       "qsub", "bsub", "ssh", "pdsh", "deepspeed", "docker", "podman", "kubectl"});
  return std::ranges::any_of(words(text), [&](std::string_view word) {
    const std::string_view name = split(word, '/').back();
    return std::ranges::count(names, name.substr(0, name.find('.'))) != 0;
  });
}

bool may_have_socket(const Process& process) {
  std::error_code error;
  std::filesystem::directory_iterator file{fmt::format("/proc/{}/fd", process.pid), error};
  if (error == std::errc::permission_denied) return !process.ended;
  for (; !error && file != std::filesystem::directory_iterator{}; file.increment(error)) {
    std::error_code closed;
    if (std::filesystem::read_symlink(file->path(), closed).string().starts_with("socket:"))
      return true;
  }
  return false;
}

}  // namespace

bool may_start_elsewhere(const std::vector<std::string>& command, const Environment& environment) {
  constexpr std::array job_variables{"SLURM_JOB_ID", "FLUX_URI", "PBS_JOBID", "LSB_JOBID"};
  return std::ranges::any_of(command, names_launcher) ||
         std::ranges::any_of(job_variables,
                             [&](const char* name) { return environment.has(name); });
}

bool has_descendant_with_socket() {
  return !can_list_children() || std::ranges::any_of(descendants_of(getpid()), may_have_socket);
}

}  // namespace locus
