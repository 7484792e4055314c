#include "cli/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

#include "core/text.hpp"
#include "launch/system.hpp"

namespace locus::cli {
namespace {

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

[[noreturn]] void fail_to_write(std::string_view what, int error) {
  throw SystemError{fmt::format("cannot write {}: {}", what, error_text(error))};
}

using Writer = std::function<void(const TextSink&)>;

void write_buffered(int file, std::string_view name, const Writer& write) {
  std::string buffer;
  const auto flush = [&] {
    if (!write_all(file, buffer)) fail_to_write(name, errno);
    buffer.clear();
  };
  write([&](std::string_view piece) {
    if (buffer.append(piece).size() >= 65'536) flush();
  });
  flush();
}

void replace_file(const std::string& path, mode_t mode, const Writer& write) {
  std::array<char, PATH_MAX> resolved{};
  const std::string target = realpath(path.c_str(), resolved.data()) ? resolved.data() : path;
  // Hosts that share a file system may have equal process ids, so the name is a random one.
  std::string draft = target + ".XXXXXX";
  const Descriptor file{mkostemp(draft.data(), O_CLOEXEC)};
  if (!file.is_open()) fail_to_write(quote(path), errno);
  try {
    fchmod(file.number(), mode);
    write_buffered(file.number(), quote(path), write);
    if (fsync(file.number()) != 0 || std::rename(draft.c_str(), target.c_str()) != 0)
      fail_to_write(quote(path), errno);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) fail_to_write("the output", errno);
}

void print_to(const std::optional<std::string>& path, std::string_view text) {
  write_to(path, [text](const TextSink& sink) { sink(text); });
}

void write_to(const std::optional<std::string>& path, const Writer& write) {
  struct stat old{};
  if (!path || *path == "-") {
    write_buffered(STDOUT_FILENO, "the output", write);
  } else if (stat(path->c_str(), &old) != 0) {
    const mode_t mask = umask(0);
    umask(mask);
    replace_file(*path, DEFFILEMODE & ~mask, write);
  } else if (S_ISREG(old.st_mode)) {
    replace_file(*path, old.st_mode & ALLPERMS, write);
  } else {
    // A device or pipe cannot be replaced.
    const Descriptor file{open(path->c_str(), O_WRONLY | O_CLOEXEC)};
    if (!file.is_open()) fail_to_write(quote(*path), errno);
    write_buffered(file.number(), quote(*path), write);
  }
}

void print_aside(std::string_view text) { write_all(STDERR_FILENO, text); }

void report(std::string_view message) {
  print_aside(fmt::format("locus: {}\n", printable(message)));
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) report("warning: " + warning);
}

std::size_t output_width(const Environment& environment, std::size_t otherwise) {
  constexpr std::size_t narrowest = 40;
  if (const auto columns = parse_number<std::size_t>(environment.get("COLUMNS").value_or(""))) {
    return std::max(*columns, narrowest);
  }
  winsize size{};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
  return known ? std::max<std::size_t>(size.ws_col, narrowest) : otherwise;
}

bool output_takes_colour(const Environment& environment) {
  return isatty(STDOUT_FILENO) != 0 && environment.get("NO_COLOR").value_or("").empty() &&
         environment.get("TERM").value_or("dumb") != "dumb";
}

}  // namespace locus::cli
