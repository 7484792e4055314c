// How ranks tell `locus compare` that its variant has reached them, and what has become of it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "locus/core/environment.hpp"
#include "locus/core/warning.hpp"
#include "os/system.hpp"

namespace locus {

/// Sends nothing outside a comparison. `fixed` names the options that the command line decides, so
/// that no variant can change them. Where compare's socket is out of reach, as on another node,
/// the lines go to stderr, which launchers bring back.
void send_receipt(const Environment& environment, const std::set<std::string>& fixed,
                  const Warnings& warnings = {});

/// All that the ranks of a variant have said.
struct Receipts {
  bool has_any = false;
  std::set<std::string> fixed;
  Warnings warnings;  ///< the first few

  /// False if the line is no part of a receipt. It may follow a launcher's label.
  bool take(std::string_view line);
};

/// An abstract socket, which leaves no file behind.
class ReceiptSocket {
 public:
  ReceiptSocket();

  /// For `--receipt`.
  const std::string& name() const { return name_; }
  int number() const { return socket_.number(); }
  /// Does not wait.
  void read_into(Receipts& receipts) const;

 private:
  std::string name_;
  Descriptor socket_;
};

}  // namespace locus
