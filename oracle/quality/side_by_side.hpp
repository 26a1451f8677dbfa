// Several windows in one forward pass. A policy that lives in another process is then asked once a
// step for all of them, which matters on a model so small that asking costs more than computing.
#pragma once

#include "oracle/quality/corpus.hpp"
#include "reference/base/matrix.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// Whether the policy is asked at every step, and can be asked about many sequences at once.
bool gains_side_by_side(const CacheRequest& cache);

/// How many windows of `longest` tokens to score at once. It is 1 unless a policy gains by more.
Index windows_at_once(const ModelConfig& model, Index longest,
                      std::span<const CacheRequest> caches);

/// What `forward` gives for each whole window, each with a fresh cache.
std::vector<Matrix> forward_side_by_side(const Checkpoint& model, std::span<const Window> windows,
                                         const CacheRequest& cache);

}  // namespace scissorhands
