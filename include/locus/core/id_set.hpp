#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "locus/core/id.hpp"
#include "locus/core/limits.hpp"
#include "locus/core/range_set.hpp"

#pragma GCC visibility push(default)
namespace locus {

/// A set of ids of one kind. Sets are ordered by their lowest id first.
template <class IdType, unsigned Limit>
class IdSet {
 public:
  IdSet() = default;
  explicit IdSet(RangeSet numbers) : numbers_{std::move(numbers)} {}
  IdSet(std::initializer_list<IdType> members) {
    for (const IdType id : members) insert(id);
  }

  /// See RangeSet::from_list.
  static std::optional<IdSet> from_list(std::string_view text) {
    return typed(RangeSet::from_list(text, Limit));
  }
  /// See RangeSet::from_mask.
  static std::optional<IdSet> from_mask(std::string_view text) {
    return typed(RangeSet::from_mask(text, Limit));
  }

  void insert(IdType id) { numbers_.insert({id.value, id.value}); }

  bool empty() const { return numbers_.ranges().empty(); }
  std::size_t size() const { return numbers_.size(); }
  bool contains(IdType id) const { return numbers_.contains(id.value); }
  bool contains(const IdSet& other) const { return numbers_.contains(other.numbers_); }
  bool intersects(const IdSet& other) const { return numbers_.intersects(other.numbers_); }

  /// The set must not be empty.
  IdType first() const { return IdType{numbers_.ranges().front().first}; }
  IdType last() const { return IdType{numbers_.ranges().back().last}; }

  std::vector<IdType> ids() const {
    std::vector<IdType> members;
    members.reserve(size());
    for (const auto [low, high] : numbers_.ranges()) {
      for (unsigned number = low; number <= high; ++number) members.emplace_back(number);
    }
    return members;
  }
  const RangeSet& numbers() const { return numbers_; }
  std::string to_list() const { return numbers_.to_list(); }

  IdSet operator|(const IdSet& other) const { return IdSet{numbers_ | other.numbers_}; }
  IdSet operator&(const IdSet& other) const { return IdSet{numbers_ & other.numbers_}; }
  IdSet operator-(const IdSet& other) const { return IdSet{numbers_ - other.numbers_}; }
  IdSet& operator|=(const IdSet& other) {
    for (const auto range : other.numbers_.ranges()) numbers_.insert(range);
    return *this;
  }
  auto operator<=>(const IdSet&) const = default;

 private:
  static std::optional<IdSet> typed(std::optional<RangeSet> numbers) {
    if (!numbers) return std::nullopt;
    return IdSet{std::move(*numbers)};
  }

  RangeSet numbers_;
};

using CpuSet = IdSet<CpuId, limits::cpus>;
using NumaSet = IdSet<NumaId, limits::numa_nodes>;

/// Like CpuSet::from_list, but throws BadInput that quotes the text.
CpuSet parse_cpu_list(std::string_view text);

}  // namespace locus
#pragma GCC visibility pop
