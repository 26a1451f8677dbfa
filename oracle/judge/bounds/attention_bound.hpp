// One query head's attention in float64, with bounds on what float32 may make of it.
// docs/judging.md derives every term, with the same symbols.
#pragma once

#include "oracle/contract/profile.hpp"
#include "reference/attention/logits.hpp"
#include "reference/base/float_type.hpp"

namespace scissorhands {

/// The tokens that a KV head holds, [n, D] each. Codec::read_back says what a magnitude is.
struct HeldTokens {
  Keys keys;
  MatrixView key_magnitudes, values, value_magnitudes;
};

/// How the subject computes.
struct Arithmetic {
  Profile profile;
  FloatType input_type = FloatType::kF32;  ///< decides what "16 bits" means
  FloatType output_type = FloatType::kF32;
  bool quantised = false;  ///< dequant16 applies only to a cache that quantises
  Index group = 1;         ///< G
};

struct AttentionBound {
  RowVector output;        ///< o
  RowVector error;         ///< E
  Eigen::ArrayXd lowest;   ///< al: the least that each token's attention can be
  Eigen::ArrayXd highest;  ///< ah
};

/// For the query at `position`, whose mask must show all of `held`. Throws Unsupported if the
/// inputs lie outside the bound's domain.
AttentionBound bound_attention(const AttentionSpec& spec, const RowVector& q, Index position,
                               const HeldTokens& held, const Arithmetic& arithmetic);

}  // namespace scissorhands
