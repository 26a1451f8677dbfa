// Each stage of a decoder in float64, with a bound on what float32 may make of the same input.
// docs/judging.md derives them. The rounding of the result is not in them: is_within allows it.
#pragma once

#include <span>

#include "oracle/contract/model_calls.hpp"
#include "reference/base/matrix.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// [tokens, width] each.
struct StageBound {
  Matrix value, error;
};

/// Rows of a table, as a subject that keeps it in `type` has them.
Matrix look_up(const StoredMatrix& table, std::span<const Index> rows, FloatType type);

StageBound bound_sum(const Matrix& x, const Matrix& y);
StageBound bound_product(const Matrix& x, const LinearWeights& weights,
                         const ModelArithmetic& arithmetic);
/// Throws Unsupported for a row whose variance float32 cannot tell from nothing.
StageBound bound_norm(const Matrix& x, const NormWeights& weights, const ModelConfig& config,
                      const ModelArithmetic& arithmetic);
StageBound bound_rotation(const Matrix& x, const ModelConfig& config, Index first_position);
/// activation(x), times `factor` unless that is empty.
StageBound bound_activation(const Matrix& x, const Matrix& factor, Activation kind);

/// A single element.
StageBound bound_log_probability(const RowVector& logits, Token target);

/// Whether float32 arithmetic could choose `chosen` from these logits with this draw.
bool is_admissible_choice(const RowVector& logits, const Sampling& sampling, double draw,
                          Token chosen);

}  // namespace scissorhands
