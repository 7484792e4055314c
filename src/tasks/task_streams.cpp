#include "tasks/task_streams.hpp"

#include <sys/stat.h>

#include <filesystem>

#include <fmt/format.h>

#include "core/text.hpp"

namespace locus {
namespace {

/// It holds no `/` and no `~`, and is neither hidden nor too long.
std::string file_stem_for(std::string_view name) {
  std::size_t longest = 200;
  const auto continues_a_letter = [](char c) { return (static_cast<unsigned char>(c) >> 6U) == 2; };
  while (longest > 0 && longest < name.size() && continues_a_letter(name[longest])) --longest;
  std::string stem{name.substr(0, longest)};
  for (char& c : stem) {
    if (c == '/' || c == '~' || static_cast<unsigned char>(c) < ' ') c = '_';
  }
  if (stem.starts_with('.')) stem.front() = '_';
  return stem;
}

std::string inside_directory(const Task& task, const std::string& file) {
  if (file.empty() || file.starts_with('/') || task.directory.empty()) return file;
  return task.directory + "/" + file;
}

std::string cannot_write(const std::string& path, int error) {
  return fmt::format("cannot write {}: {}", printable(path), error_text(error));
}

}  // namespace

Descriptor open_to_append(const std::string& path, int more_flags) {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  Descriptor file{open(path.c_str(), flags | more_flags, DEFFILEMODE)};
  if (file.is_open()) fcntl(file.number(), F_SETFL, O_APPEND);
  return file;
}

std::array<int, 2> TaskStreams::descriptors(int usual_output) const {
  const auto& [out, err] = files;
  return {out.is_open() ? out.number() : usual_output,
          err.is_open() ? err.number() : STDERR_FILENO};
}

OutputPaths TaskStreams::names_for_worker(int usual_output) const {
  OutputPaths names;
  for (const std::size_t index : {0, 1}) {
    const int stream = descriptors(usual_output).at(index);
    const std::string& path = paths.at(index);
    if (stream == STDERR_FILENO || is_same_file(stream, STDERR_FILENO) || path == "/dev/stderr") {
      names.at(index) = "2";
    } else if (stream == STDOUT_FILENO || is_same_file(stream, STDOUT_FILENO) ||
               path == "/dev/stdout") {
      names.at(index) = "1";
    } else {
      names.at(index) = std::filesystem::absolute(path);
    }
  }
  return names;
}

TaskOutputs::TaskOutputs(std::optional<std::string> folder) : folder_{std::move(folder)} {
  if (!folder_) return;
  std::error_code error;
  std::filesystem::create_directories(*folder_, error);
  if (!error && access(folder_->c_str(), W_OK | X_OK) != 0)
    error = {errno, std::generic_category()};
  if (error) {
    throw BadInput{fmt::format("cannot write in the folder {}: {}; check --output-dir",
                               quote(*folder_), error.message())};
  }
}

void TaskOutputs::protect(int descriptor, std::string role) {
  if (const auto id = FileId::of(descriptor)) protected_.emplace_back(*id, std::move(role));
}

Descriptor TaskOutputs::open_named(const std::string& path) const {
  if (const std::optional<FileId> id = FileId::of(path)) {
    for (const auto& [file, role] : protected_) {
      if (file != *id) continue;
      throw Unsatisfiable{
          fmt::format("its output {} is the run's {}; name another file", quote(path), role)};
    }
    // Opened anew, the job's log would have two places to write at.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      if (FileId::of(stream) == id)
        return Descriptor{checked(fcntl(stream, F_DUPFD_CLOEXEC, 0), "copy a stream")};
    }
  }
  Descriptor file = open_to_append(path);
  if (file.is_open()) return file;
  const int error = errno;
  if (is_shortage(error)) throw SystemError{cannot_write(path, error)};
  throw BadInput{cannot_write(path, error)};
}

/// False, leaving nothing, if one of them exists.
bool TaskOutputs::create_logs(const std::string& stem, TaskStreams& streams) const {
  TaskStreams logs;
  for (const std::size_t stream : {0, 1}) {
    if (streams.files.at(stream).is_open()) continue;
    const std::string path =
        fmt::format("{}/{}.{}", folder_.value_or(""), stem, stream == 0 ? "out" : "err");
    logs.files.at(stream) = open_to_append(path, O_EXCL);
    if (logs.files.at(stream).is_open()) {
      logs.paths.at(stream) = path;
      continue;
    }
    const int error = errno;
    if (logs.files[0].is_open()) unlink(logs.paths[0].c_str());
    if (error == EEXIST) return false;
    throw SystemError{cannot_write(path, error)};
  }
  for (const std::size_t stream : {0, 1}) {
    if (!logs.files.at(stream).is_open()) continue;
    streams.files.at(stream) = std::move(logs.files.at(stream));
    streams.paths.at(stream) = std::move(logs.paths.at(stream));
    streams.has_new_logs = true;
  }
  return true;
}

TaskStreams TaskOutputs::open(const Task& task, const OutputPaths& earlier) {
  TaskStreams streams{
      {inside_directory(task, task.stdout_file), inside_directory(task, task.stderr_file)}};
  for (const std::size_t stream : {0, 1}) {
    std::string& path = streams.paths.at(stream);
    Descriptor& file = streams.files.at(stream);
    if (!path.empty()) {
      file = open_named(path);
    } else if (folder_ && earlier.at(stream).starts_with(*folder_ + "/")) {
      file = open_to_append(earlier.at(stream));
      if (file.is_open()) path = earlier.at(stream);
    }
  }
  if (!folder_) return streams;
  const std::string stem = file_stem_for(task.name);
  const auto known = last_use_.find(stem);
  unsigned use = known == last_use_.end() ? 1 : known->second + 1;
  while (!create_logs(use == 1 ? stem : fmt::format("{}~{}", stem, use), streams)) ++use;
  constexpr unsigned many = 8;
  if (use >= many && streams.has_new_logs) last_use_[stem] = use;
  return streams;
}

}  // namespace locus
