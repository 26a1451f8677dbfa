// KeyDiff (Park et al., arXiv 2504.15364): keep the keys that point away from the others.
#include <algorithm>

#include "reference/cache/held_tokens.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

RowVector direction_of(const RowVector& vector) {
  constexpr double kLeastNorm = 1e-8;
  return vector / std::max(vector.norm(), kLeastNorm);
}

class KeyDiff final : public PolicyBase<KeyDiff> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<double> scores(const HeldTokens& held) const override {
    RowVector sum = RowVector::Zero(held.keys.cols());
    for (Index slot = 0; slot < held.slots(); ++slot) sum += direction_of(held.keys.row(slot));
    const RowVector centre = direction_of(sum / static_cast<double>(held.slots()));
    std::vector<double> scores(held.slots());
    for (Index slot = 0; slot < held.slots(); ++slot) {
      scores[slot] = -direction_of(held.keys.row(slot)).dot(centre);
    }
    return scores;
  }
};

}  // namespace

PolicyKind keydiff_policy() {
  return {.name = "keydiff",
          .means = PolicyKind::Means::kCompressesPrompt,
          .make = KeyDiff::make,
          .choose = keep_best_of_each};
}

}  // namespace scissorhands
