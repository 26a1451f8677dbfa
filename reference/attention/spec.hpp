// What a layer's attention computes: a scale, a transform of the scaled products, and a mask.
// Every float64 logit of a model's or a subject's attention comes from these, through logits.hpp.
#pragma once

#include <cmath>

#include "reference/checkpoint/config.hpp"

namespace scissorhands {

struct AttentionSpec {
  /// The positions from `first` up to, but without, `end`.
  struct Positions {
    Index first = 0;
    Index end = 0;
  };

  double scale = 1;  ///< the factor on q·k

  /// Turns an Eigen array of one query's scaled products, scale·q·k, into its logits, in place.
  /// In plain attention they are the logits already.
  template <class Array>
  void transform(Array& /*scaled_products*/) const {}

  /// The mask: the keys that the query at `position` sees, of those that the cache holds.
  Positions visible(Index position) const { return {0, position + 1}; }
};

/// 1/√D.
inline double usual_scale(Index head_dim) { return 1 / std::sqrt(static_cast<double>(head_dim)); }

/// The attention of a model's layer, counted from 0.
inline AttentionSpec attention_of(const ModelConfig& model, Index layer) {
  const double scale = model.scale_by_head_dim ? usual_scale(model.heads.head_dim) : 1;
  return {.scale = model.scale_by_layer ? scale / static_cast<double>(layer + 1) : scale};
}

}  // namespace scissorhands
