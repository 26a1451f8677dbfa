// What a layer's attention computes: a scale, a transform of the scaled products, and a mask.
// Every float64 logit of a model's or a subject's attention comes from these, through logits.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// What one query head adds to the attention of its layer.
struct HeadTerms {
  /// ALiBi: the key at position j gains slope·(j − origin). Without an origin it is the query's
  /// position.
  double slope = 0;
  std::optional<Index> origin;
  bool bias_before_cap = false;
  /// A logit that joins the softmax as it is, and has no value.
  std::optional<double> sink;
};

struct AttentionSpec {
  /// The positions from `first` up to, but without, `end`.
  struct Positions {
    Index first = 0;
    Index end = 0;
  };

  double scale = 1;          ///< the factor on q·k
  double softcap = 0;        ///< x becomes cap·tanh(x / cap); 0 for none
  Index sliding_window = 0;  ///< the most keys that a query sees, its own included; 0 for all
  HeadTerms head;

  /// Turns an Eigen array of scaled products, scale·q·k, into logits, in place. They are those of
  /// the query at `position` with the keys at `key_positions`.
  template <class Array>
  void transform(Array& products, Index position, std::span<const Index> key_positions) const {
    const auto add_bias = [&] {
      const Index origin = head.origin.value_or(position);
      for (Index i = 0; head.slope != 0 && i < std::ssize(key_positions); ++i)
        products[i] += head.slope * static_cast<double>(key_positions[i] - origin);
    };
    if (head.bias_before_cap) add_bias();
    if (softcap > 0) products = softcap * (products / softcap).tanh();
    if (!head.bias_before_cap) add_bias();
  }

  /// The mask: the keys that the query at `position` sees, of those that the cache holds.
  Positions visible(Index position) const {
    return {sliding_window > 0 ? std::max<Index>(0, position + 1 - sliding_window) : 0,
            position + 1};
  }
};

/// 1/√D.
inline double usual_scale(Index head_dim) { return 1 / std::sqrt(static_cast<double>(head_dim)); }

/// The attention of a model's layer, counted from 0.
inline AttentionSpec attention_of(const ModelConfig& model, Index layer) {
  const double scalar = model.query_scalar.value_or(static_cast<double>(model.heads.head_dim));
  const double scale = model.scale_by_head_dim ? 1 / std::sqrt(scalar) : 1;
  return {.scale = model.scale_by_layer ? scale / static_cast<double>(layer + 1) : scale,
          .softcap = model.attention_softcap,
          .sliding_window = model.sliding_window(layer)};
}

/// The same for sequences of at most `length` tokens. A window that can hide none of them is left
/// out, so that a subject without windows can run them.
inline AttentionSpec attention_of(const ModelConfig& model, Index layer, Index length) {
  AttentionSpec spec = attention_of(model, layer);
  if (spec.sliding_window >= length) spec.sliding_window = 0;
  return spec;
}

}  // namespace scissorhands
