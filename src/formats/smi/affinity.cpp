#include "formats/smi/affinity.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/text.hpp"
#include "locus/core/error.hpp"

namespace locus {
namespace {

/// The ranges of a node's CPUs are about as long as each other, unless its id has joined the last:
/// `0-7,16-230`.
bool ends_in_glued_digit(const CpuSet& cpus) {
  const auto& ranges = cpus.numbers().ranges();
  if (ranges.size() < 2) return false;
  return ranges.back().last / 10 ==
         ranges.back().first + ranges.front().last - ranges.front().first;
}

/// Where a machine numbers its CPUs alternately, nvidia-smi prints only what fits the column, and
/// no sign of the rest: `0,2,4,6,8,10` for 40 CPUs, as users of kvcache-ai/Mooncake report.
bool fills_its_column(std::string_view text, const CpuSet& cpus) {
  const auto& ranges = cpus.numbers().ranges();
  const std::size_t entries = ranges.size();
  if (cpus.size() == entries && (entries == 5 || entries == 6)) return true;
  const auto is_short = [](auto range) { return range.last - range.first < 4; };
  return entries >= 3 && std::ranges::all_of(ranges, is_short) && text.size() >= 11 &&
         text.size() <= 15;
}

/// On Grace, the CPUs' node is followed by eight for each GPU's memory: `0,2-17`.
bool lists_gpu_memory(const NumaSet& nodes) {
  const auto& ranges = nodes.numbers().ranges();
  return nodes.size() >= 8 && ranges.size() > 1 && ranges.front().first == ranges.front().last &&
         ranges.back().last > ranges.back().first;
}

NumaSet nodes_with_cpus(std::string_view list, std::string_view own_node) {
  const auto nodes = NumaSet::from_list(list);
  if (!nodes)
    throw BadInput{fmt::format("{} is no list of NUMA nodes; {}", quote(list), smi_remedy)};
  const bool has_own_node = parse_number(own_node).has_value();
  if (nodes->size() < 2 || (!has_own_node && !lists_gpu_memory(*nodes))) return *nodes;
  return {nodes->first()};
}

/// How many of the leading cells are blank.
std::size_t blanks_before(std::span<const std::string_view> cells, std::size_t columns) {
  const std::size_t missing = columns - cells.size();
  if (cells.empty() || cells.front().find_first_of("-,") == std::string_view::npos) return missing;
  const bool of_nodes = lists_gpu_memory(NumaSet::from_list(cells.front()).value_or(NumaSet{}));
  return of_nodes ? std::min<std::size_t>(missing, 1) : 0;
}

}  // namespace

SmiAffinity read_smi_affinity(std::span<const std::string_view> cells, std::size_t columns,
                              const std::vector<SmiAffinity>& above) {
  const std::size_t blank = blanks_before(cells, columns);
  const auto cell = [&](std::size_t column) -> std::string_view {
    if (column < blank || column - blank >= cells.size()) return "";
    return equal_ignoring_case(cells[column - blank], "N/A") ? "" : cells[column - blank];
  };
  // `0,2,4,` and `0,2,4,...` say themselves that they are cut.
  const std::string_view list = cell(0).substr(0, cell(0).find_last_not_of(",.") + 1);
  SmiAffinity row{.cpus = parse_cpu_list(list),
                  .nodes = nodes_with_cpus(cell(1), cell(2)),
                  .lacks_cell = cells.size() < columns};
  row.may_be_cut = list != cell(0) || fills_its_column(list, row.cpus);

  const auto straddles = [&](const SmiAffinity& other) {
    return other.cpus.intersects(row.cpus) && !other.cpus.contains(row.cpus) &&
           !row.cpus.contains(other.cpus);
  };
  if (row.lacks_cell && (ends_in_glued_digit(row.cpus) || std::ranges::any_of(above, straddles))) {
    throw BadInput{
        fmt::format("{} seems to have run into the next cell; {}", quote(cell(0)), smi_remedy)};
  }
  return row;
}

void settle_lone_lists(std::vector<SmiAffinity>& rows) {
  for (SmiAffinity& row : rows) {
    const auto has_as_many_nodes = [&](const SmiAffinity& whole) {
      return !whole.lacks_cell && whole.nodes.size() == row.cpus.size() &&
             whole.cpus.size() > whole.nodes.size();
    };
    if (!row.lacks_cell || !row.nodes.empty() || row.cpus.size() < 2) continue;
    if (std::ranges::any_of(rows, has_as_many_nodes)) {
      row = {.nodes = NumaSet{row.cpus.numbers()}, .lacks_cell = true};
    }
  }
}

}  // namespace locus
