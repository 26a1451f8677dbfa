// The seam between the forward pass and whatever keeps a sequence's keys and values.
#pragma once

#include "reference/cache/head_cache.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

class Attention {
 public:
  virtual ~Attention() = default;

  /// Takes the next T steps in one layer. q and the result are [T, Hq·D]; k and v [T, Hkv·D].
  virtual Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) = 0;

  /// The whole length of the sequence that a row of the next call is part of, which LongRoPE turns
  /// by. 0 means that the call holds one sequence, up to its end.
  virtual Index length_of(Index /*row*/) const { return 0; }

  /// Shown the residual stream and what the layer's feed-forward block is about to add to it.
  virtual void observe_feed_forward(Index /*layer*/, const Matrix& /*x*/, const Matrix& /*added*/) {
  }
};

/// The reference's own caches, one for each layer and KV head.
class ReferenceAttention final : public Attention {
 public:
  /// For a sequence of `length` tokens, which a budget in percent is a share of.
  ReferenceAttention(const ModelConfig& config, const CacheRequest& request, Index length);

  Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) override;
  Index length_of(Index /*row*/) const override { return length_; }
  /// For a sequence that is still growing, and is to turn as one of this length.
  void set_length(Index length) { length_ = length; }

  const HeadCache& cache(Index layer, Index kv_head) const {
    return caches_[layer * heads_.kv_heads + kv_head];
  }
  /// A layer's KV heads.
  std::span<HeadCache> heads(Index layer) {
    return std::span(caches_).subspan(layer * heads_.kv_heads, heads_.kv_heads);
  }
  std::span<const HeadCache> heads(Index layer) const {
    return std::span(caches_).subspan(layer * heads_.kv_heads, heads_.kv_heads);
  }

 private:
  HeadShape heads_;
  Index length_;
  std::vector<HeadCache> caches_;
};

}  // namespace scissorhands
