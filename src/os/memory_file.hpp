// A file that has no path and lives in memory.
#pragma once

#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace locus {

/// Returns a descriptor, or -1 with errno set. glibc has memfd_create only since 2.27.
inline int create_memory_file(const char* name) {
  return static_cast<int>(syscall(SYS_memfd_create, name, MFD_CLOEXEC));
}

}  // namespace locus
