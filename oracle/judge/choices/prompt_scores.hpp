// The intervals of the prompt policies' scores, for one KV head. docs/eviction.md derives each,
// with the same symbols. They throw Unsupported outside their domain.
#pragma once

#include "oracle/contract/choice_calls.hpp"
#include "oracle/judge/bounds/narrowing.hpp"
#include "reference/attention/spec.hpp"
#include "reference/base/matrix.hpp"

namespace scissorhands {

/// The ends of one number for each token.
struct Intervals {
  Eigen::ArrayXd low, high;
};

/// For the tokens before the `observe` last. `queries` are those last tokens', [observe, G·D].
Intervals snapkv_scores(const MatrixView& queries, const MatrixView& keys, Index pool,
                        const AttentionSpec& attention, Arithmetic arithmetic);

Intervals knorm_scores(const MatrixView& keys, const Arithmetic& arithmetic);

/// A subject's scores are these times one positive factor, which changes no choice.
Intervals keydiff_scores(const MatrixView& keys, const Arithmetic& arithmetic);

}  // namespace scissorhands
