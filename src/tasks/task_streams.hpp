// Opens the files that a task's output goes to. None is ever emptied.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "os/system.hpp"
#include "tasks/task_file.hpp"
#include "tasks/task_result.hpp"

namespace locus {

struct TaskStreams {
  OutputPaths paths;
  std::array<Descriptor, 2> files;  ///< closed where the path is empty
  bool has_new_logs = false;        ///< in the folder, under a name that nothing records yet

  /// Of stdout and stderr. Without a file, stdout goes to `usual_output`.
  std::array<int, 2> descriptors(int usual_output) const;
  /// Absolute paths, or `1` and `2` for the run's own streams.
  OutputPaths names_for_worker(int usual_output) const;
};

/// It does not wait for a FIFO's reader, which would hold up the whole run. A failure leaves errno.
Descriptor open_to_append(const std::string& path, int more_flags = 0);

/// Gives each task the files that it names, else files of its own in one folder.
class TaskOutputs {
 public:
  /// Creates the folder, or throws BadInput.
  explicit TaskOutputs(std::optional<std::string> folder);

  /// No task may write to this open file, which is the run's `role`.
  void protect(int descriptor, std::string role);

  /// Appends to the logs of the task's `earlier` attempts. Throws BadInput for a path that the task
  /// has wrong, Unsatisfiable for a protected one, and SystemError if no task could do better.
  TaskStreams open(const Task& task, const OutputPaths& earlier);

 private:
  Descriptor open_named(const std::string& path) const;
  bool create_logs(const std::string& stem, TaskStreams& streams) const;

  std::optional<std::string> folder_;
  std::vector<std::pair<FileId, std::string>> protected_;
  std::unordered_map<std::string, unsigned> last_use_;  ///< of names that many logs share
};

}  // namespace locus
