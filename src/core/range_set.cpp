#include "locus/core/range_set.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "core/text.hpp"

namespace locus {
namespace {

using Range = RangeSet::Range;

/// Those of `ranges` that share a number with `wanted`.
std::span<const Range> overlapping(const std::vector<Range>& ranges, Range wanted) {
  const auto begin = std::ranges::lower_bound(ranges, wanted.first, {}, &Range::last);
  return {begin, std::ranges::upper_bound(begin, ranges.end(), wanted.last, {}, &Range::first)};
}

}  // namespace

std::optional<RangeSet> RangeSet::from_list(std::string_view text, unsigned limit) {
  if (trim(text).empty()) return RangeSet{};
  std::vector<Range> ranges;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t dash = part.find('-');
    const auto first = parse_number(trim(part.substr(0, dash)));
    const auto last =
        dash == std::string_view::npos ? first : parse_number(trim(part.substr(dash + 1)));
    if (!first || !last || *first > *last || *last >= limit) return std::nullopt;
    ranges.push_back({*first, *last});
  }
  return from_ranges(std::move(ranges));
}

std::optional<RangeSet> RangeSet::from_mask(std::string_view text, unsigned limit) {
  const std::vector<std::string_view> parts = split(trim(text), ',');
  RangeSet set;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string_view part = parts[parts.size() - 1 - index];
    const auto word = part.empty() ? 0U : parse_hex<std::uint32_t>(part);
    if (!word) return std::nullopt;
    for (std::uint32_t bits = *word; bits != 0; bits &= bits - 1) {
      const std::size_t number = index * 32 + std::countr_zero(bits);
      if (number >= limit) return std::nullopt;
      set.insert({static_cast<unsigned>(number), static_cast<unsigned>(number)});
    }
  }
  return set;
}

RangeSet RangeSet::from_ranges(std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  RangeSet set;
  set.ranges_.reserve(ranges.size());
  for (const Range range : ranges) set.insert(range);
  return set;
}

void RangeSet::insert(Range range) {
  const auto apart = [](Range low, Range high) { return std::uint64_t{low.last} + 1 < high.first; };
  if (ranges_.empty() || apart(ranges_.back(), range)) {
    ranges_.push_back(range);
    return;
  }
  const auto [begin, end] = std::ranges::equal_range(ranges_, range, apart);
  if (begin == end) {
    ranges_.insert(begin, range);
    return;
  }
  *begin = {std::min(begin->first, range.first), std::max(std::prev(end)->last, range.last)};
  ranges_.erase(std::next(begin), end);
}

std::size_t RangeSet::size() const {
  std::size_t count = 0;
  for (const auto [first, last] : ranges_) count += std::size_t{last} - first + 1;
  return count;
}

bool RangeSet::contains(unsigned number) const {
  return !overlapping(ranges_, {number, number}).empty();
}

bool RangeSet::contains(const RangeSet& other) const {
  return std::ranges::all_of(other.ranges_, [&](Range range) {
    const auto found = overlapping(ranges_, range);
    return !found.empty() && found.front().first <= range.first && range.last <= found.front().last;
  });
}

bool RangeSet::intersects(const RangeSet& other) const {
  if (ranges_.empty() || other.ranges_.empty() ||
      ranges_.back().last < other.ranges_.front().first ||
      other.ranges_.back().last < ranges_.front().first)
    return false;
  if (other.ranges_.size() > ranges_.size()) return other.intersects(*this);
  return std::ranges::any_of(other.ranges_,
                             [&](Range range) { return !overlapping(ranges_, range).empty(); });
}

std::string RangeSet::to_list() const {
  return join(ranges_, ",", [](Range range) {
    std::string text = std::to_string(range.first);
    if (range.last != range.first) text.append("-").append(std::to_string(range.last));
    return text;
  });
}

RangeSet RangeSet::operator|(const RangeSet& other) const {
  std::vector<Range> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return from_ranges(std::move(both));
}

RangeSet RangeSet::operator&(const RangeSet& other) const {
  if (other.ranges_.size() > ranges_.size()) return other & *this;
  RangeSet common;
  for (const Range theirs : other.ranges_) {
    for (const Range ours : overlapping(ranges_, theirs)) {
      common.ranges_.push_back(
          {std::max(ours.first, theirs.first), std::min(ours.last, theirs.last)});
    }
  }
  return common;
}

RangeSet RangeSet::operator-(const RangeSet& other) const {
  RangeSet rest;
  for (const Range ours : ranges_) {
    std::uint64_t next = ours.first;
    for (const Range hole : overlapping(other.ranges_, ours)) {
      if (next < hole.first) rest.ranges_.push_back({static_cast<unsigned>(next), hole.first - 1});
      next = std::uint64_t{hole.last} + 1;
    }
    if (next <= ours.last) rest.ranges_.push_back({static_cast<unsigned>(next), ours.last});
  }
  return rest;
}

}  // namespace locus
