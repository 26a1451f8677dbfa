// The model that the paper's theorems are about: one layer, one head, row vectors.
//
//   a_t = softmax(x_t W_Q W_Kᵀ X_{t−1}ᵀ / t) X_{t−1} W_V W_O
//   x_{t+1} = F(a_t),   F(x) = x + relu(x W_1) W_2
#pragma once

#include "reference/theory/softmax.hpp"
#include "reference/theory/weights.hpp"

namespace scissorhands {

class OneLayerModel {
 public:
  /// Throws InputError unless the weights are finite, square and of one size.
  explicit OneLayerModel(OneLayerWeights weights);

  Index width() const { return weights_.query.rows(); }

  /// κ = λ_Q·λ_K. No logit of unit tokens exceeds it before scaling.
  double kappa() const { return lambdas_.query * lambdas_.key; }
  /// λ_V·λ_O, a Lipschitz constant of `project`.
  double value_gain() const { return lambdas_.value * lambdas_.output; }
  /// 1 + λ_1·λ_2, a Lipschitz constant of `feed_forward`.
  double mlp_gain() const { return 1 + lambdas_.up * lambdas_.down; }
  /// g, a Lipschitz constant of the two together.
  double gain() const { return value_gain() * mlp_gain(); }

  /// σ_t = 1/t, for the step that sees t − 1 tokens.
  static double logit_scale(Index seen) { return 1 / static_cast<double>(seen + 1); }

  /// x W_Q W_Kᵀ Xᵀ, before scaling.
  Logits affinities(const RowVector& query, const MatrixView& tokens) const;
  /// The logits of step t, which sees the first t − 1 rows of `tokens` and has the next as its
  /// query.
  Logits logits(const Matrix& tokens, Index seen) const;
  /// x W_V W_O.
  RowVector project(const RowVector& x) const;
  /// a_t, over as many of the first rows of `tokens` as there are scores.
  RowVector attend(const Scores& scores, const Matrix& tokens) const;
  /// The feed-forward block, which the paper calls F.
  RowVector feed_forward(const RowVector& x) const;

 private:
  OneLayerWeights weights_;
  Lambdas lambdas_;  // measured on the weights
};

}  // namespace scissorhands
