#include "bookings.hpp"

#include <utility>

#include "locus/core/error.hpp"

namespace locus::python {

std::vector<std::string> Bookings::add_nodes(const Topology& topology, std::size_t count,
                                             const Environment& environment) {
  SlotPlanner planner{topology, {}, environment};
  std::vector<std::string> warnings = allocator_.add_nodes(topology, count, {}, environment);
  const std::size_t first = planners_.empty() ? 0 : planners_.rbegin()->first;
  planners_.emplace(first + count, std::move(planner));
  return warnings;
}

std::optional<Booking> Bookings::allocate(const TaskRequest& task) {
  std::optional<Booking> booking = keep(allocator_.allocate(task));
  if (!booking) require_possible(task);
  return booking;
}

void Bookings::reserve(const TaskRequest& task) {
  require_possible(task);
  allocator_.reserve(task);
}

void Bookings::release(std::uint64_t ticket) {
  if (auto held = held_.extract(ticket)) allocator_.release(std::move(held.mapped()));
}

void Bookings::require_possible(const TaskRequest& task) const {
  if (const auto why = allocator_.rejection_of(task)) throw Unsatisfiable{*why};
}

std::optional<Booking> Bookings::keep(std::optional<Allocation> allocation) {
  if (!allocation) return std::nullopt;
  Booking booking{.ticket = ++tickets_};
  const Allocation& held = held_.emplace(booking.ticket, std::move(*allocation)).first->second;
  const auto planner_of = [this](std::size_t node) -> const SlotPlanner& {
    return planners_.upper_bound(node)->second;
  };
  try {
    booking.plan = SlotPlanner::plan_of(held, planner_of, {});
  } catch (const Error&) {
    release(booking.ticket);
    throw;
  }
  for (const Slot& slot : held.slots()) booking.nodes.push_back(slot.node);
  return booking;
}

}  // namespace locus::python
