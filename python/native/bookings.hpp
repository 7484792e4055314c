#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "locus/emit/slot_planner.hpp"
#include "locus/place/allocator.hpp"

namespace locus::python {

struct Booking {
  std::uint64_t ticket = 0;
  Plan plan;
  std::vector<std::size_t> nodes;  ///< of each rank
};

/// An allocator that keeps its allocations, so that Python holds only their numbers and can neither
/// release one twice nor let one outlive it.
class Bookings {
 public:
  std::vector<std::string> add_nodes(const Topology& topology, std::size_t count,
                                     const Environment& environment);

  /// Both throw Unsatisfiable for a task that would not fit even on idle nodes.
  std::optional<Booking> allocate(const TaskRequest& task);
  void reserve(const TaskRequest& task);

  std::optional<Booking> allocate_reserved() { return keep(allocator_.allocate_reserved()); }
  void release(std::uint64_t ticket);

 private:
  void require_possible(const TaskRequest& task) const;
  std::optional<Booking> keep(std::optional<Allocation> allocation);

  Allocator allocator_;
  std::map<std::size_t, SlotPlanner> planners_;  ///< by the end of their run of nodes
  std::map<std::uint64_t, Allocation> held_;
  std::uint64_t tickets_ = 0;
};

}  // namespace locus::python
