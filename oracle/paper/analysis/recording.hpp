// A forward pass that keeps enough to work out any head's attention afterwards.
#pragma once

#include <span>

#include "reference/base/matrix.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

class Recording {
 public:
  /// The policy must be one that drops tokens, or `full`.
  Recording(const Checkpoint& model, std::span<const Token> tokens, const CacheRequest& cache);

  /// [step − 1, position]. Zero for a token that is yet to come, or has been dropped.
  Matrix attention(Index layer, Index query_head) const;
  /// For each position, the last step that saw it.
  const std::vector<Index>& last_seen(Index layer, Index kv_head) const {
    return layers_[layer].last_seen[kv_head];
  }
  /// The mean over the tokens of cos(x, x + what the feed-forward block adds).
  double cosine(Index layer) const { return layers_[layer].cosine; }

 private:
  struct Layer {
    Matrix q, k;  // k as it was stored
    std::vector<std::vector<Index>> last_seen;
    double cosine = 0;
  };
  class Recorder;

  ModelConfig config_;
  std::vector<Layer> layers_;
};

/// The same shapes, as they are before training: matrices from N(0, 0.02²), gains 1 and biases 0.
Checkpoint with_random_weights(const Checkpoint& model, std::uint64_t seed);

}  // namespace scissorhands
