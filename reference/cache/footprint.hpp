// How much memory a cache takes on a device.
#pragma once

#include "reference/cache/options.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// For one sequence of `length` tokens: B+1 slots a head, with scales, positions and counters.
/// A cache that drops nothing has `length` slots of K and V alone. One that compresses a prompt
/// has such a slot for each token that it keeps, and for each that follows the prompt.
/// No head has more slots than its layer's window. Only the model's layers, heads and windows
/// count.
Index cache_bytes(const CacheRequest& request, const ModelConfig& model, Index length);

/// The layers' mean budget in tokens, or nothing for a cache that drops nothing.
std::optional<Index> mean_budget(const CacheRequest& request, Index layers, Index length);

/// The bytes of a cache that drops nothing, in the request's format, or in f16 if that quantises.
Index full_cache_bytes(const CacheRequest& request, const ModelConfig& model, Index length);

}  // namespace scissorhands
