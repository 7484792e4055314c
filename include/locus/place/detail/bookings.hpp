#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

// Not part of the interface.

#pragma GCC visibility push(default)
namespace locus::detail {

/// What one rank holds of one domain: up to 64 cores and 64 GPUs, as bits from a base in the
/// ledger.
struct Booking {
  std::uint32_t rank = 0;
  std::uint32_t domain = 0;
  std::uint32_t core_word = 0;
  std::uint32_t gpu_base = 0;
  std::uint32_t gpu_share = 0;  ///< of each of its GPUs
  std::uint64_t cores = 0;
  std::uint64_t gpus = 0;
  std::uint64_t mib = 0;
};

/// Most tasks have one booking. Keeping it off the heap saves a cache miss when it is released.
class Bookings {
 public:
  Bookings() = default;
  Bookings(Bookings&& other) noexcept { *this = std::move(other); }
  Bookings& operator=(Bookings&& other) noexcept {
    single_ = other.single_;
    size_ = std::exchange(other.size_, 0);
    many_ = std::exchange(other.many_, {});
    return *this;
  }

  std::span<Booking> all() { return {size_ > 1 ? many_.data() : &single_, size_}; }
  std::span<const Booking> all() const { return {size_ > 1 ? many_.data() : &single_, size_}; }

  Booking& add(const Booking& booking) {
    if (size_++ == 0) return single_ = booking;
    if (many_.empty()) many_.push_back(single_);
    return many_.emplace_back(booking);
  }

 private:
  Booking single_;
  std::size_t size_ = 0;
  std::vector<Booking> many_;
};

}  // namespace locus::detail
#pragma GCC visibility pop
