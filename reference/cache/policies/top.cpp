// The yardstick of the paper's theory: store everything, and attend to the B tokens that get the
// most attention at this very step. It saves no memory.
#include <algorithm>
#include <numeric>

#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Top final : public PolicyBase<Top> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<Index> hide(std::span<const double> attention) const override {
    const Index hidden = std::ssize(attention) - options.budget;
    if (hidden <= 0) return {};
    std::vector<Index> slots(attention.size());
    std::iota(slots.begin(), slots.end(), 0);
    std::ranges::nth_element(slots, slots.begin() + hidden, {},
                             [&](Index slot) { return std::pair(attention[slot], slot); });
    slots.resize(hidden);
    return slots;
  }
};

}  // namespace

PolicyKind top_policy() {
  return {.name = "top",
          .means = PolicyKind::Means::kHides,
          .make = Top::make,
          .slot_bytes = [](const CacheOptions&) -> Index { return 0; }};
}

}  // namespace scissorhands
