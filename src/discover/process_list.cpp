#include "discover/process_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "os/file_tree.hpp"
#include "os/input.hpp"

namespace locus {

// FileTree takes a short read for the end, which these files of many records give earlier.
std::optional<std::string> read_process_file(unsigned pid, std::string_view file) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  try {
    return read_input(fmt::format("/proc/{}/{}", pid, file), most_bytes);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

std::optional<Environment> read_start_environment(unsigned pid) {
  const auto text = read_process_file(pid, "environ");
  if (!text) return std::nullopt;
  std::vector<const char*> entries;
  for (std::size_t at = 0; at < text->size();
       at = std::min(text->find('\0', at), text->size()) + 1) {
    entries.push_back(text->c_str() + at);
  }
  entries.push_back(nullptr);
  return Environment::from_entries(entries.data());
}

std::optional<TaskStat> parse_task_stat(std::string_view text) {
  // proc(5) numbers the fields after the name from 3.
  constexpr std::size_t first = 3;
  constexpr std::size_t processor = 39;
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const std::vector<std::string_view> fields = words(text.substr(close + 1));
  if (fields.size() <= processor - first) return std::nullopt;
  const auto number = [&](std::size_t place) {
    return parse_number<std::uint64_t>(fields[place - first]).value_or(0);
  };
  return TaskStat{.name = std::string{text.substr(open + 1, close - open - 1)},
                  .state = fields.front().front(),
                  .parent = static_cast<unsigned>(number(4)),
                  .group = static_cast<unsigned>(number(5)),
                  .threads = static_cast<unsigned>(number(20)),
                  .cpu_ticks = number(14) + number(15),
                  .start_ticks = number(22),
                  .caught_signals = number(34),
                  .last_cpu = static_cast<unsigned>(number(processor))};
}

std::map<unsigned, TaskStat> list_processes() {
  const FolderTree proc{"/proc", FolderTree::Kind::live};
  std::map<unsigned, TaskStat> processes;
  for (const unsigned pid : list_numbered(proc, ".", "")) {
    auto stat = parse_task_stat(proc.read(fmt::format("{}/stat", pid)).value_or(""));
    if (stat && !stat->has_ended()) processes.emplace(pid, std::move(*stat));
  }
  return processes;
}

std::string program_of(unsigned pid) {
  return link_name(FolderTree{"/proc", FolderTree::Kind::live}, fmt::format("{}/exe", pid));
}

std::set<std::string> open_files_of(unsigned pid) {
  const FolderTree proc{"/proc", FolderTree::Kind::live};
  const std::string folder = fmt::format("{}/fd", pid);
  std::set<std::string> files;
  for (const std::string& name : proc.list(folder))
    files.insert(proc.read_link(path_in(folder, name)));
  return files;
}

std::set<unsigned> listening_ports_of(unsigned pid) {
  // The columns are in the kernel's Documentation/networking/proc_net_tcp.rst.
  constexpr std::size_t inode = 9;
  constexpr std::string_view listening = "0A";
  const std::set<std::string> files = open_files_of(pid);
  std::set<unsigned> ports;
  for (const char* table : {"net/tcp", "net/tcp6"}) {
    const std::string text = read_process_file(pid, table).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      const std::vector<std::string_view> columns = words(line);
      if (columns.size() <= inode || columns[3] != listening ||
          !files.contains(fmt::format("socket:[{}]", columns[inode])))
        continue;
      if (const auto port = parse_hex(split(columns[1], ':').back())) ports.insert(*port);
    }
  }
  return ports;
}

}  // namespace locus
