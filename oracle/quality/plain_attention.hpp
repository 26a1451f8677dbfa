// The paper's theory and measurements are about attention that sees the whole sequence.
#pragma once

#include <algorithm>
#include <span>

#include "oracle/quality/corpus.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

/// Throws InputError if a layer's sliding window would hide a token of some window of text.
inline void require_whole_attention(const ModelConfig& model, std::span<const Window> windows) {
  const Index reach = model.narrowest_window();
  const auto is_too_long = [&](const Window& window) { return std::ssize(window.tokens) > reach; };
  if (reach > 0 && std::ranges::any_of(windows, is_too_long)) {
    throw InputError(
        "the model has a sliding_window of {0}, and the paper's measures are for attention over "
        "all tokens; give --context {0} or less",
        reach);
  }
}

}  // namespace scissorhands
