// Inputs that dictate the attention. Each held token's key lies on an axis of its own, so one
// element of q is one token's logit. A reference cache predicts which tokens are held. If a
// subject holds others, or there are too few axes, the inputs are still valid, only less pointed.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "oracle/cases/inputs.hpp"
#include "reference/base/random.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

// 15/8 survives a 4-bit quantiser exactly.
constexpr double kKeyLength = 1.875;

class ScriptedInputs final : public InputStream {
 public:
  ScriptedInputs(InputKind kind, const CacheSetup& setup, std::uint64_t seed)
      : kind_(kind),
        setup_(setup),
        dim_(setup.heads.head_dim),
        random_{seed},
        predictor_(setup.options, dim_, setup.attention) {}

  Rows next() override {
    std::vector<Index> positions = predictor_.positions();
    axes_.push_back(free_axis(positions));
    positions.push_back(predictor_.steps());

    Rows rows{.k = std::vector<double>(dim_), .v = std::vector<double>(dim_)};
    rows.k[axes_.back()] = kKeyLength;
    for (double& x : rows.v) x = random_.normal();
    std::vector<double> query(dim_);
    const std::vector<double> ratios = kind_ == InputKind::kCloseScores
                                           ? choose_close_weights(std::ssize(positions))
                                           : choose_ratios(positions);
    for (std::size_t slot = 0; slot < positions.size(); ++slot) {
      query[axes_[positions[slot]]] =
          round_to(std::log(ratios[slot]) / (setup_.attention.scale * kKeyLength), setup_.type);
    }
    for (Index head = 0; head < setup_.heads.group(); ++head)
      rows.q.insert(rows.q.end(), query.begin(), query.end());

    const auto view = [&](const std::vector<double>& row) {
      return Matrix::Map(row.data(), 1, dim_);
    };
    Matrix ignored(1, dim_);
    predictor_.feed(view(query), view(rows.k), view(rows.v), ignored);
    return rows;
  }

 private:
  Index free_axis(const std::vector<Index>& held) const {
    std::vector<bool> taken(dim_);
    for (const Index position : held) taken[axes_[position]] = true;
    const auto free = std::find(taken.begin(), taken.end(), false);
    return free == taken.end() ? predictor_.steps() % dim_ : free - taken.begin();
  }

  /// Each token's α over the threshold. One token takes whatever makes α sum to 1.
  std::vector<double> choose_ratios(const std::vector<Index>& positions) {
    const CacheOptions& options = setup_.options;
    const Index step = positions.back() + 1;
    const auto total = static_cast<double>(
        options.threshold == ThresholdRule::kStep ? step : std::ssize(positions));
    const double gap = kind_ == InputKind::kHairline ? 0x1p-13 : 0.5 / static_cast<double>(step);
    std::vector<double> ratios;
    for (const Index position : positions) {
      const bool low = kind_ == InputKind::kNewestLow ? position >= step - options.recent - 1
                                                      : random_.chance(0.5);
      ratios.push_back(low ? 1 - gap : 1 + gap);
    }
    const Index taker = kind_ == InputKind::kNewestLow ? 0 : random_.below(std::ssize(ratios));
    ratios[taker] = 0;
    ratios[taker] = std::max(total - std::accumulate(ratios.begin(), ratios.end(), 0.0), 0.125);
    return ratios;
  }

  /// Under tova all tokens get nearly the same. Under h2o each takes nearly all of its own step's
  /// attention and little afterwards, so that young and old ones have nearly the same sum.
  std::vector<double> choose_close_weights(Index held) {
    if (!gap_) gap_ = std::exp2(-2 - random_.below(12));
    const bool sums = setup_.options.policy == "h2o";
    const double spread = *gap_ * (sums ? random_.uniform() / static_cast<double>(held) : 1);
    std::vector<double> weights(held);
    for (double& weight : weights) weight = (sums ? 0 : 1) + spread * (1 - random_.uniform());
    if (sums) weights.back() = 1;
    return weights;
  }

  InputKind kind_;
  CacheSetup setup_;
  Index dim_;
  Random random_;
  HeadCache predictor_;
  std::optional<double> gap_;  // the share by which close scores differ
  std::vector<Index> axes_;    // by position
};

}  // namespace

std::unique_ptr<InputStream> scripted_inputs(InputKind kind, const CacheSetup& setup,
                                             std::uint64_t seed) {
  return std::make_unique<ScriptedInputs>(kind, setup, seed);
}

}  // namespace scissorhands
