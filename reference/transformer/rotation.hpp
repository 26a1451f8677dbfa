// Rotary positions, with each of the scalings that lengthen a model's context.
#pragma once

#include <span>

#include "reference/base/matrix.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// Whether a position turns by other angles in a sequence of `length` tokens than in one of
/// `other`.
bool turns_differently(const ModelConfig& model, Index length, Index other);

/// The rotations of some positions.
class Rotation {
 public:
  /// `lengths` has the length of each position's sequence. It may be empty except under LongRoPE.
  Rotation(const RopeConfig& config, Index head_dim, std::span<const Index> positions,
           std::span<const Index> lengths = {});

  /// Turns each head of x, [count, heads·D], in place.
  void apply(Matrix& x) const;

 private:
  Index head_dim_;
  Matrix cosines_;  // [count, pairs], times the amplitude
  Matrix sines_;
};

}  // namespace scissorhands
