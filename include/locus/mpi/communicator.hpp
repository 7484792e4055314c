#pragma once

#include <utility>

#include <mpi.h>

#pragma GCC visibility push(default)
namespace locus::mpi {

/// Owns a communicator, or MPI_COMM_NULL. Freeing one is collective, so all members must destroy
/// theirs in the same order. It may outlive MPI_Finalize.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(MPI_Comm owned) : handle_{owned} {}
  Communicator(Communicator&& other) noexcept : handle_{other.release()} {}
  Communicator& operator=(Communicator&& other) noexcept {
    Communicator taken{std::move(other)};
    std::swap(handle_, taken.handle_);
    return *this;
  }
  ~Communicator() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (handle_ != MPI_COMM_NULL && !finalized) MPI_Comm_free(&handle_);
  }

  /// Whether this rank is a member.
  explicit operator bool() const { return handle_ != MPI_COMM_NULL; }
  MPI_Comm get() const { return handle_; }
  /// The caller then frees it.
  MPI_Comm release() noexcept { return std::exchange(handle_, MPI_COMM_NULL); }

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace locus::mpi
#pragma GCC visibility pop
