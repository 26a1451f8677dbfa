// The norm of the key (Devoto et al., arXiv 2406.11430): short keys get the most attention.
#include "reference/cache/held_tokens.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class KeyNorm final : public PolicyBase<KeyNorm> {
 public:
  using PolicyBase::PolicyBase;

  std::vector<double> scores(const HeldTokens& held) const override {
    std::vector<double> scores(held.slots());
    for (Index slot = 0; slot < held.slots(); ++slot) scores[slot] = -held.keys.row(slot).norm();
    return scores;
  }
};

}  // namespace

PolicyKind knorm_policy() {
  return {.name = "knorm",
          .means = PolicyKind::Means::kCompressesPrompt,
          .make = KeyNorm::make,
          .choose = keep_best_of_each};
}

}  // namespace scissorhands
