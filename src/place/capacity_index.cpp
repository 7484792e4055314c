#include "place/capacity_index.hpp"

#include <algorithm>
#include <bit>

namespace locus {

double misfit(const Capacity& free, const Capacity& need) {
  const double share = static_cast<double>(free.gpu_share) / whole_gpu_share;
  if (need.gpu_share != 0 && free.gpu_share >= need.gpu_share) return share;
  if (need.has_gpu()) return free.whole_gpus;
  const double left = free.cores - need.cores;
  // Below 0 without a free GPU, and above it with one.
  return free.has_gpu() ? (free.whole_gpus + share) / (left + 1e-3) : -1 / (left + 1);
}

CapacityIndex::GpuBin& CapacityIndex::bin_for(const Capacity& free) {
  const auto position = [&] {
    return std::ranges::find_if(bins_, [&](const KeyedBin& keyed) {
      return std::pair{keyed.whole_gpus, keyed.gpu_share} >=
             std::pair{free.whole_gpus, free.gpu_share};
    });
  };
  const auto found = position();
  if (found != bins_.end() && found->whole_gpus == free.whole_gpus &&
      found->gpu_share == free.gpu_share)
    return *found->bin;
  // There can be a bin for every fraction, but most jobs refill the same few.
  constexpr std::size_t few = 16;
  if (bins_.size() > few)
    std::erase_if(bins_, [](const KeyedBin& keyed) { return keyed.bin->size == 0; });
  return *bins_.insert(position(), {free.whole_gpus, free.gpu_share, std::make_unique<GpuBin>()})
              ->bin;
}

void CapacityIndex::put(std::uint32_t place, const Capacity& free) {
  Position& position = positions_[place];
  if (position.bin) remove(position);
  position.bin = nullptr;
  if (free.cores == 0) return;
  GpuBin& bin = bin_for(free);
  if (free.cores >= bin.by_cores.size()) {
    bin.by_cores.resize(free.cores + 1);
    bin.occupied.resize(free.cores / bits_per_word + 1);
  }
  std::vector<Member>& members = bin.by_cores[free.cores].members;
  position = {&bin, free.cores, static_cast<std::uint32_t>(members.size())};
  members.push_back({free.mib, place});
  bin.occupied[free.cores / bits_per_word] |= bit_of(free.cores);
  ++bin.size;
}

void CapacityIndex::remove(const Position& position) {
  GpuBin& bin = *position.bin;
  const std::uint32_t cores = position.cores;
  Pile& pile = bin.by_cores[cores];
  std::size_t hole = position.index;
  if (hole < pile.ordered) {
    const std::size_t last = --pile.ordered;
    if (hole != last) settle(pile, hole, pile.members[last]);
    hole = last;
    if (hole + 1 != pile.members.size()) set(pile, hole, pile.members.back());
  } else {
    set(pile, hole, pile.members.back());
  }
  pile.members.pop_back();
  bin.occupied[cores / bits_per_word] &= ~(bit_of(cores) * std::uint64_t{pile.members.empty()});
  --bin.size;
}

void CapacityIndex::set(Pile& pile, std::size_t index, const Member& member) {
  pile.members[index] = member;
  positions_[member.place].index = static_cast<std::uint32_t>(index);
}

/// Puts the member into the heap's hole at `index`, after moving the hole to where the order
/// allows.
void CapacityIndex::settle(Pile& pile, std::size_t index, Member member) {
  const std::vector<Member>& heap = pile.members;
  const auto fill_from = [&](std::size_t other) {
    set(pile, index, heap[other]);
    index = other;
  };
  while (index > 0 && heap[(index - 1) / 2].mib < member.mib) fill_from((index - 1) / 2);
  for (std::size_t child = 2 * index + 1; child < pile.ordered; child = 2 * index + 1) {
    if (child + 1 < pile.ordered && heap[child + 1].mib > heap[child].mib) ++child;
    if (heap[child].mib <= member.mib) break;
    fill_from(child);
  }
  set(pile, index, member);
}

/// The latest member if it has enough, which leaves the largest memory for ranks that need it.
const CapacityIndex::Member* CapacityIndex::with_memory(Pile& pile, std::uint64_t mib) {
  if (pile.members.back().mib >= mib) return &pile.members.back();
  while (pile.ordered < pile.members.size()) {
    const std::size_t index = pile.ordered++;
    settle(pile, index, pile.members[index]);
  }
  return pile.members.front().mib >= mib ? &pile.members.front() : nullptr;
}

/// Beside a free GPU, the more cores the better; otherwise the fewer.
const CapacityIndex::Member* CapacityIndex::best_in(const KeyedBin& keyed, const Capacity& need) {
  GpuBin& bin = *keyed.bin;
  const bool most_first = keyed.whole_gpus != 0 || keyed.gpu_share != 0;
  const std::size_t first = need.cores / bits_per_word;
  for (std::size_t step = first; step < bin.occupied.size(); ++step) {
    const std::size_t word = most_first ? bin.occupied.size() - 1 - (step - first) : step;
    std::uint64_t bits = bin.occupied[word] & (word == first ? -bit_of(need.cores) : ~0ULL);
    while (bits != 0) {
      const auto bit = static_cast<std::uint32_t>(most_first ? std::bit_width(bits) - 1
                                                             : std::countr_zero(bits));
      if (const Member* member = with_memory(bin.by_cores[word * bits_per_word + bit], need.mib))
        return member;
      bits &= ~bit_of(bit);
    }
  }
  return nullptr;
}

std::optional<std::uint32_t> CapacityIndex::find(const Capacity& need) {
  std::optional<std::uint32_t> best;
  double least = 0;
  for (const KeyedBin& keyed : bins_) {
    Capacity free{need.cores, keyed.whole_gpus, keyed.gpu_share, need.mib};
    if (!free.holds(need)) continue;
    // The cores do not count for a GPU rank, so a bin can be ruled out unseen.
    if (best && need.has_gpu() && misfit(free, need) >= least) continue;
    const Member* member = best_in(keyed, need);
    if (!member) continue;
    free.cores = positions_[member->place].cores;
    if (const double value = misfit(free, need); !best || value < least) {
      least = value;
      best = member->place;
    }
    if (least < 0 || need.whole_gpus != 0) break;
  }
  return best;
}

}  // namespace locus
