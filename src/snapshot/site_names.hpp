// Tells the names that a site chose, which can name it or its users, from those that any machine
// has.

#pragma once

#include <map>
#include <string>
#include <string_view>

#include "os/memory_tree.hpp"
#include "snapshot/pseudonyms.hpp"

namespace locus {

/// Stand-ins for the names of interfaces and RDMA devices. Plans name a NIC's own devices, so those
/// are replaced only where they hold the host's name.
class NetworkNames {
 public:
  NetworkNames(const TreeEntries& entries, Pseudonyms& names);

  std::string in_path(std::string_view path) const;
  /// In the target of the link at `path`.
  std::string in_link(std::string_view path, std::string_view target) const;
  /// In a file whose lines start with a name.
  std::string in_lines(std::string_view text) const;

 private:
  std::string replaced(std::string_view name) const;

  std::map<std::string, std::string, std::less<>> stand_ins_;
};

/// Of the kernel's modules, leaves those for GPUs and RDMA. The others tell what else a site runs.
void drop_other_modules(TreeEntries& entries);

/// Of the BIOS's settings, leaves those that cannot hold what someone typed.
void drop_free_text_attributes(TreeEntries& entries);

/// What every anonymized snapshot calls its host.
inline constexpr std::string_view anonymous_host = "anonymous";

/// A kernel's release without the words that its builder added: `6.1.0-acme` gives `6.1.0-x`.
std::string common_release(std::string_view release);

}  // namespace locus
