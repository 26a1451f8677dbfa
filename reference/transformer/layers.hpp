// The operations that the forward pass is made of. Activations are [tokens, features].
#pragma once

#include <span>

#include "reference/base/lists.hpp"
#include "reference/base/matrix.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// One row of a stored matrix, exactly.
RowVector widen_row(const StoredMatrix& matrix, Index row = 0);

Matrix linear(const Matrix& x, const LinearWeights& weights);
Matrix normalise(const Matrix& x, const NormWeights& weights, NormKind kind, double epsilon);
Matrix activate(Matrix x, Activation kind);

/// The rotations of some positions.
class Rotation {
 public:
  Rotation(const RopeConfig& config, Index head_dim, std::span<const Index> positions);

  /// Turns each head of x, [count, heads·D], in place.
  void apply(Matrix& x) const;

 private:
  Matrix cosines_;  // [count, D/2]
  Matrix sines_;
};

}  // namespace scissorhands
