// The paper's theory and measurements are about attention that sees the whole sequence.
#pragma once

#include <span>

#include "oracle/quality/corpus.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

/// Throws InputError if a layer's sliding window would hide a token of some window of text.
inline void require_whole_attention(const ModelConfig& model, std::span<const Window> windows) {
  const Index reach = model.narrowest_window();
  if (reach > 0 && longest_of(windows) > reach) {
    throw InputError(
        "the model has a sliding_window of {0}, and the paper's measures are for attention over "
        "all tokens; give --context {0} or less",
        reach);
  }
}

}  // namespace scissorhands
