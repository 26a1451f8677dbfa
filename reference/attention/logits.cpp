#include "reference/attention/logits.hpp"

#include <algorithm>
#include <limits>

#include "reference/vectors/product.hpp"

namespace scissorhands {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Eigen::ArrayXd scaled_products(double scale, const RowVector& query, const MatrixView& keys,
                               ProductOrder order) {
  if (order == ProductOrder::kScaleLast) return scale * (keys * query.transpose());
  const RowVector scaled = scale * query;
  if (order == ProductOrder::kScaleFirst) return keys * scaled.transpose();
  Eigen::ArrayXd products(keys.rows());
  for (Index slot = 0; slot < keys.rows(); ++slot) products[slot] = scaled.dot(keys.row(slot));
  return products;
}

}  // namespace

SlotRange visible_slots(const AttentionSpec& spec, Index position,
                        std::span<const Index> key_positions) {
  const AttentionSpec::Positions visible = spec.visible(position);
  const auto first = std::lower_bound(key_positions.begin(), key_positions.end(), visible.first);
  const auto end = std::lower_bound(first, key_positions.end(), visible.end);
  return {first - key_positions.begin(), end - first};
}

Eigen::ArrayXd logits_of(const AttentionSpec& spec, const RowVector& query, Index position,
                         const Keys& keys, ProductOrder order) {
  Eigen::ArrayXd logits = scaled_products(spec.scale, query, keys.rows, order);
  const auto [first, count] = visible_slots(spec, position, keys.positions);
  auto visible = logits.segment(first, count);
  spec.transform(visible, position, keys.positions.subspan(first, count));
  logits.head(first) = kMasked;
  logits.tail(logits.size() - first - count) = kMasked;
  return logits;
}

Matrix weights_of(const AttentionSpec& spec, const MatrixView& queries, Index first_position,
                  const Keys& keys, const HiddenSlots& hidden) {
  const double sink = spec.head.sink.value_or(kMasked);
  Matrix weights(queries.rows(), keys.rows.rows());
  multiply_views(queries, keys.rows, weights);
  const VectorKernels& kernels = vector_kernels();
  for (Index row = 0; row < weights.rows(); ++row) {
    const auto [first, count] = visible_slots(spec, first_position + row, keys.positions);
    auto visible = weights.row(row).segment(first, count).array();
    visible *= spec.scale;
    spec.transform(visible, first_position + row, keys.positions.subspan(first, count));
    for (const Index slot : hidden(row)) weights(row, slot) = kMasked;
    const double peak = std::max(kernels.largest(&visible[0], count), sink);
    visible /= kernels.exponentiate(&visible[0], count, peak) + std::exp(sink - peak);
    weights.row(row).head(first).setZero();
    weights.row(row).tail(weights.cols() - first - count).setZero();
  }
  return weights;
}

}  // namespace scissorhands
