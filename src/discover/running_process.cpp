#include "discover/running_process.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include <fmt/format.h>

#include "discover/process_list.hpp"
#include "gpu/amd/amd.hpp"
#include "locus/core/error.hpp"
#include "os/file_tree.hpp"

namespace locus {
namespace {

std::optional<TaskStat> stat_of_thread(const FileTree& tree, unsigned pid, unsigned thread) {
  return parse_task_stat(tree.read(fmt::format("proc/{}/task/{}/stat", pid, thread)).value_or(""));
}

void read_threads(const FileTree& tree, unsigned pid, RunningProcess& process) {
  for (const unsigned thread : list_numbered(tree, fmt::format("proc/{}/task", pid), "")) {
    const std::string status =
        read_process_file(pid, fmt::format("task/{}/status", thread)).value_or("");
    const auto mask = CpuSet::from_list(field(status, "Cpus_allowed_list:"));
    const auto stat = stat_of_thread(tree, pid, thread);
    if (!mask || mask->empty() || !stat || stat->state == 'Z') continue;
    if (thread == process.pid || process.main_mask.empty()) {
      process.main_mask = *mask;
      const auto nodes = NumaSet::from_list(field(status, "Mems_allowed_list:"));
      if (nodes && !nodes->empty()) process.allowed_memory = nodes;
    }
    const auto switches = parse_number<std::uint64_t>(field(status, "nonvoluntary_ctxt_switches:"));
    process.threads.push_back(
        {thread, pid, stat->name, *mask, stat->last_cpu, switches.value_or(0)});
  }
}

/// One look would also count the threads that have only just been woken.
void find_runnable_threads(const FileTree& tree, std::vector<RunningProcess>& processes) {
  constexpr unsigned looks = 5;
  constexpr std::chrono::milliseconds pause{15};
  std::map<RunningThread*, unsigned> times;
  for (unsigned look = 0; look < looks; ++look) {
    if (look != 0) std::this_thread::sleep_for(pause);
    for (RunningProcess& process : processes) {
      for (RunningThread& thread : process.threads) {
        const auto stat = stat_of_thread(tree, thread.pid, thread.id);
        if (stat && stat->state == 'R') thread.runnable = ++times[&thread] > looks / 2;
      }
    }
  }
}

/// It has no threads if it has ended.
RunningProcess read_running_process(const FileTree& tree, unsigned pid) {
  RunningProcess process{.pid = pid};
  process.in_own_cgroup =
      tree.read(fmt::format("proc/{}/cgroup", pid)) == tree.read("proc/self/cgroup");
  process.cpu_limits = read_cpu_limits(tree, std::to_string(pid));
  process.environment = read_start_environment(pid);
  // The same permission guards both.
  if (process.environment) process.device_nodes = open_files_of(pid);
  if (const auto maps = read_process_file(pid, "numa_maps")) {
    process.private_bytes = private_bytes_in(*maps);
    process.memory = memory_binding_in(*maps);
  }
  process.kfd_nodes = read_kfd_nodes_of(tree, pid);
  read_threads(tree, pid, process);
  return process;
}

void add_worker(const FileTree& tree, unsigned pid, RunningProcess& process) {
  read_threads(tree, pid, process);
  process.kfd_nodes.merge(read_kfd_nodes_of(tree, pid));
  if (process.device_nodes) process.device_nodes->merge(open_files_of(pid));
}

/// A thread's id stands for its process.
unsigned process_of_thread(unsigned id) {
  return parse_number(field(read_process_file(id, "status").value_or(""), "Tgid:")).value_or(id);
}

}  // namespace

std::vector<RunningProcess> read_with_workers(const std::map<unsigned, std::set<unsigned>>& pids) {
  const FolderTree tree{"/", FolderTree::Kind::live};
  const std::vector<NvmlContext> contexts = ask_nvml_contexts();
  std::vector<RunningProcess> processes;
  for (const auto& [pid, workers] : pids) {
    RunningProcess process = read_running_process(tree, pid);
    if (process.threads.empty()) continue;
    for (const unsigned worker : workers) add_worker(tree, worker, process);
    for (const NvmlContext& context : contexts) {
      if (context.pid == pid || workers.contains(context.pid))
        process.cuda_gpus.push_back(context.address);
    }
    processes.push_back(std::move(process));
  }
  find_runnable_threads(tree, processes);
  return processes;
}

std::vector<RunningProcess> read_running_processes(const std::set<unsigned>& pids) {
  std::map<unsigned, std::set<unsigned>> leaders;
  for (const unsigned pid : pids) leaders.try_emplace(process_of_thread(pid));
  std::vector<RunningProcess> processes = read_with_workers(leaders);
  for (const RunningProcess& process : processes) leaders.erase(process.pid);
  if (leaders.empty()) return processes;
  throw BadInput{fmt::format("no process {} is running that this user can see; `ps` lists them",
                             leaders.begin()->first)};
}

MemoryBinding memory_binding_in(std::string_view numa_maps) {
  // A mapping without a policy of its own, as the first one is, shows the process's:
  // `ADDRESS prefer (many)=static:0-1 file=...` (mpol_to_str in mm/mempolicy.c).
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> policies{
      {{"default", "local"},
       {"local", "local"},
       {"prefer", "preferred"},
       {"bind", "strict"},
       {"interleave", "interleave"},
       {"weighted", "interleave"}}};
  const std::vector<std::string_view> parts = words(numa_maps.substr(0, numa_maps.find('\n')));
  if (parts.size() < 2) return {};
  MemoryBinding binding{"other", {}};
  for (const auto& [kernels, ours] : policies) {
    if (parts[1].starts_with(kernels)) binding.policy = ours;
  }
  const bool has_two_words = parts.size() > 2 && (parts[1] == "prefer" || parts[1] == "weighted");
  const std::vector<std::string_view> sides = split(parts[has_two_words ? 2 : 1], ':');
  if (sides.size() == 2) binding.nodes = NumaSet::from_list(sides.back()).value_or(NumaSet{});
  return binding;
}

std::map<NumaId, std::uint64_t> private_bytes_in(std::string_view numa_maps) {
  constexpr std::uint64_t kib = 1024;
  std::map<NumaId, std::uint64_t> bytes;
  for (const std::string_view line : split(numa_maps, '\n')) {
    // Huge pages come as a file even if they are private.
    const bool anonymous = line.find(" anon=") != std::string_view::npos;
    const bool huge = line.find(" huge ") != std::string_view::npos;
    if (!anonymous || (line.find(" file=") != std::string_view::npos && !huge)) continue;
    const std::vector<std::string_view> fields = words(line);
    const unsigned page_kib = number_after("kernelpagesize_kB=", fields.back()).value_or(4);
    for (const std::string_view entry : fields) {
      const auto sides = split(entry, '=');
      const auto node = number_after("N", sides.front());
      const auto pages = parse_number<std::uint64_t>(sides.back());
      if (node && pages) bytes[NumaId{*node}] += *pages * page_kib * kib;
    }
  }
  return bytes;
}

}  // namespace locus
