#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace locus {

/// Every exception that locus throws. The message names the cause and, where there is one, the
/// remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, flag or variable is malformed, or names something that does not exist.
class BadInput : public Error {
 public:
  using Error::Error;
};

/// The request is well formed, but the machine cannot meet it.
class Unsatisfiable : public Error {
 public:
  using Error::Error;
};

/// The operating system refused a call.
class SystemError : public Error {
 public:
  using Error::Error;
};

}  // namespace locus
#pragma GCC visibility pop
