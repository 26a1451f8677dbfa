// SnapKV (Li et al., arXiv 2404.14469): the prompt's last queries vote for the tokens that stay.
#include <algorithm>
#include <limits>
#include <numeric>

#include "reference/cache/held_tokens.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class SnapKv final : public PolicyBase<SnapKv> {
 public:
  using PolicyBase::PolicyBase;

  // The attention is already the mean over the query group. Pooling is linear, so taking that mean
  // first gives the same scores as taking it last.
  void observe(Index step, std::span<const double> attention) override {
    const Index candidates = options.prompt - options.observe;
    if (step <= candidates || candidates <= 0) return;
    votes_.resize(candidates);
    for (Index slot = 0; slot < candidates; ++slot) votes_[slot] += attention[slot];
  }

  std::vector<double> scores(const HeldTokens& held) const override {
    std::vector<double> scores(held.slots(), std::numeric_limits<double>::infinity());
    const Index reach = options.pool / 2;
    for (Index slot = 0; slot < std::ssize(votes_); ++slot) {
      const auto first = votes_.begin() + std::max<Index>(0, slot - reach);
      const auto end = votes_.begin() + std::min(std::ssize(votes_), slot + reach + 1);
      scores[slot] =
          std::accumulate(first, end, 0.0) / static_cast<double>(options.observe * options.pool);
    }
    return scores;
  }

 private:
  std::vector<double> votes_;  // for each token that is not protected
};

}  // namespace

PolicyKind snapkv_policy() {
  return {.name = "snapkv",
          .means = PolicyKind::Means::kCompressesPrompt,
          .make = SnapKv::make,
          .options = {"observe", "pool"},
          .protected_tokens = [](const CacheOptions& options) { return options.observe; },
          .choose = keep_best_of_each};
}

}  // namespace scissorhands
