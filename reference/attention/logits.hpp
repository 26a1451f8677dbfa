// The one place where float64 logits and masks are made. The cache, the judge and every measurement
// call it, so none of them can miss a feature of AttentionSpec.
#pragma once

#include <functional>
#include <span>

#include "reference/attention/spec.hpp"
#include "reference/base/matrix.hpp"

namespace scissorhands {

/// The keys that one KV head holds. A slot is a row of them.
struct Keys {
  MatrixView rows;                   ///< [slots, D]
  std::span<const Index> positions;  ///< of each slot's token, ascending
};

struct SlotRange {
  Index first = 0;
  Index count = 0;
};

/// The slots that the mask shows to the query at `position`.
SlotRange visible_slots(const AttentionSpec& spec, Index position,
                        std::span<const Index> key_positions);

/// Ways to work out scale·q·k, which differ only in the last bits. Each measurement keeps to one,
/// so that a seed gives the same digits in every release.
enum class ProductOrder { kScaleLast, kScaleFirst, kScaleFirstKeyByKey };

/// One logit for each slot, and −∞ where the mask hides it.
Eigen::ArrayXd logits_of(const AttentionSpec& spec, const RowVector& query, Index position,
                         const Keys& keys, ProductOrder order = ProductOrder::kScaleLast);

/// Gives the slots that a row of queries must leave out although the mask shows them.
using HiddenSlots = std::function<std::span<const Index>(Index row)>;

/// The softmax of the logits, [queries, slots], with zeros for what is masked or hidden. The
/// queries, [queries, D], stand at consecutive positions from `first_position` on. A sink takes its
/// share, so that the rows then add up to less than 1.
Matrix weights_of(const AttentionSpec& spec, const MatrixView& queries, Index first_position,
                  const Keys& keys, const HiddenSlots& hidden);

}  // namespace scissorhands
