// Scissorhands (Liu et al., arXiv 2305.17118): drop the tokens that keep getting low attention.
#include <algorithm>
#include <bit>

#include "reference/cache/marks.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Scissorhands final : public PolicyBase<Scissorhands> {
 public:
  using PolicyBase::PolicyBase;

  void observe(Index step, std::span<const double> attention) override {
    histories_.emplace_back();
    const MarkRule marks(options, step, std::ssize(attention));
    for (std::size_t slot = 0; slot < attention.size(); ++slot) {
      histories_[slot].record(marks(attention[slot]), options.window);
    }
  }

  std::vector<Index> evict(Index step, std::span<const Index> positions) override {
    std::vector<Index> slots;
    for (Index slot = 0; slot < std::ssize(positions); ++slot) {
      if (!options.protects(positions[slot], step)) slots.push_back(slot);
    }
    const auto standing = [&](Index slot) {
      return Standing::of(histories_[slot].count(), positions[slot], step, options);
    };
    std::ranges::sort(slots, [&](Index a, Index b) { return standing(a) < standing(b); });
    if (options.count != CountRule::kHigh) std::ranges::reverse(slots);
    slots.resize(options.prompt > 0 ? std::ssize(positions) - options.budget : options.drop);
    std::ranges::sort(slots);
    erase_slots(histories_, slots);
    return slots;
  }

 private:
  std::vector<MarkHistory> histories_;
};

/// A 32-bit position and ⌈w/m⌉ counters, each of 1, 2, 4, 8, 16 or 32 bits (docs/cache.md).
Index slot_bytes(const CacheOptions& options) {
  const auto largest = static_cast<std::uint64_t>(std::min(options.drop, options.window));
  const auto bits = static_cast<Index>(std::bit_ceil<std::uint64_t>(std::bit_width(largest)));
  return 4 + ceil_div(ceil_div(options.window, options.drop) * bits, 8);
}

}  // namespace

PolicyKind scissorhands_policy() {
  return {
      .name = "scissorhands",
      .means = PolicyKind::Means::kDropsSeveral,
      .make = Scissorhands::make,
      .options = {"window", "recent", "drop", "sink", "count", "threshold"},
      .protected_tokens = [](const CacheOptions& options) { return options.recent + options.sink; },
      .slot_bytes = slot_bytes};
}

}  // namespace scissorhands
