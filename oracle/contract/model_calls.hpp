// The calls that a subject with a whole model gets, and its answers.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/stages.hpp"
#include "reference/transformer/sampling.hpp"

namespace scissorhands {

/// What a subject declares of its arithmetic outside the attention.
struct ModelArithmetic {
  FloatType matrix_type = FloatType::kF32;
  FloatType vector_type = FloatType::kF32;
  bool products_truncate = false;
};

/// One sequence's part in a call. Without ids, it sits the call out.
struct SequenceFeed {
  std::vector<Token> ids;
  std::vector<Token> targets;  ///< −1 where nothing is scored; may be empty
  std::optional<double> draw;  ///< to choose the next token with
};

struct SequenceResponse {
  std::vector<double> log_probabilities;  ///< of the targets
  Token chosen = -1;
  // If the run is judged:
  Taps taps;
  std::vector<Response> layers;  ///< as for a batch of one, without `out`
};

}  // namespace scissorhands
