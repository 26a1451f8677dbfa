// The yardstick of the paper's theory: store everything, and attend to the B tokens that get the
// most attention at this very step. It saves no memory.
#include "reference/cache/held_tokens.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Top final : public PolicyBase<Top> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<Index> hide(std::span<const double> attention) const override {
    return all_but_best(attention, options.budget);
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
