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

/// Normalises each head of x, [tokens, heads·D], with weights as wide as one head.
Matrix normalise_heads(const Matrix& x, const NormWeights& weights, const ModelConfig& config);

}  // namespace scissorhands
