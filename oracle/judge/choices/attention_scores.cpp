// SnapKV's score, which is a mean of attention weights.
#include <algorithm>

#include "oracle/judge/bounds/attention_bound.hpp"
#include "oracle/judge/bounds/rounding.hpp"
#include "oracle/judge/choices/prompt_scores.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {
namespace {

/// The mean of the `pool` entries centred on each, with zeros beyond both ends.
Eigen::ArrayXd pooled(const Eigen::ArrayXd& entries, Index pool) {
  Eigen::ArrayXd means(entries.size());
  for (Index centre = 0; centre < entries.size(); ++centre) {
    const Index first = std::max<Index>(0, centre - pool / 2);
    const Index end = std::min(entries.size(), centre + pool / 2 + 1);
    means[centre] = entries.segment(first, end - first).sum() / static_cast<double>(pool);
  }
  return means;
}

}  // namespace

Intervals snapkv_scores(const MatrixView& queries, const MatrixView& keys, Index pool,
                        const AttentionSpec& attention, Arithmetic arithmetic) {
  arithmetic.stores_logits = true;
  const Index dim = keys.cols();
  const Index scored = keys.rows() - queries.rows();
  const Matrix magnitudes = keys.cwiseAbs();
  const Matrix no_values = Matrix::Zero(keys.rows(), 1);
  const std::vector<Index> positions = consecutive(0, keys.rows());
  Intervals sums{Eigen::ArrayXd::Zero(scored), Eigen::ArrayXd::Zero(scored)};
  for (Index row = 0; row < queries.rows(); ++row) {
    const Index seen = scored + row + 1;
    const JudgedTokens held{{keys.topRows(seen), std::span(positions).first(seen)},
                            magnitudes.topRows(seen),
                            no_values.topRows(seen),
                            no_values.topRows(seen)};
    const AttentionBounds bounds(held, arithmetic);
    for (Index head = 0; head < arithmetic.group; ++head) {
      const AttentionBound bound =
          bounds.of(attention, queries.row(row).segment(head * dim, dim), seen - 1);
      sums.low += bound.lowest.head(scored).max(0.0);
      sums.high += bound.highest.head(scored);
    }
  }
  // The terms may be added in any order, and each of the three means may use a reciprocal.
  const auto weights = static_cast<double>(queries.rows() * arithmetic.group);
  Rounding rounding;
  rounding.then({arithmetic.profile.unit_roundoff(), kTiny},
                weights * static_cast<double>(std::min(pool, scored)) + 6);
  rounding.then(rounding_of_scores(arithmetic, 4));  // the weight and the three means are stored
  return {rounding.least<Eigen::ArrayXd>(pooled(sums.low, pool) / weights).max(0.0),
          rounding.most<Eigen::ArrayXd>(pooled(sums.high, pool) / weights)};
}

}  // namespace scissorhands
