#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace locus {

/// A set of numbers kept as ranges, so that its cost does not depend on how large they are.
class RangeSet {
 public:
  struct Range {
    unsigned first;
    unsigned last;  ///< inclusive
    auto operator<=>(const Range&) const = default;
  };

  /// The kernel's list notation, `0-3,8`, in any order and with blanks allowed. Nothing if the
  /// text is malformed or holds a number of `limit` or more.
  static std::optional<RangeSet> from_list(std::string_view text, unsigned limit);

  /// 32-bit hex words, highest first: the kernel's `ff,00000001` and hwloc's `0xff,,0x1`.
  static std::optional<RangeSet> from_mask(std::string_view text, unsigned limit);

  /// The ranges may overlap and come in any order.
  static RangeSet from_ranges(std::vector<Range> ranges);

  void insert(Range range);

  /// Ascending; no two touch.
  const std::vector<Range>& ranges() const { return ranges_; }
  std::size_t size() const;
  bool contains(const RangeSet& other) const;
  bool contains(unsigned number) const;
  bool intersects(const RangeSet& other) const;
  std::string to_list() const;

  RangeSet operator|(const RangeSet& other) const;
  RangeSet operator&(const RangeSet& other) const;
  RangeSet operator-(const RangeSet& other) const;
  auto operator<=>(const RangeSet&) const = default;

 private:
  std::vector<Range> ranges_;
};

}  // namespace locus
#pragma GCC visibility pop
