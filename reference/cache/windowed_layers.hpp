// How a budget combines with a model's sliding windows. docs/models.md explains the rule.
#pragma once

#include "reference/cache/options.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// Each layer's options for a sequence of `length` tokens. A layer whose window fits its budget
/// needs no policy: it gets a full cache, which holds the window and loses nothing.
std::vector<CacheOptions> options_of_layers(const CacheRequest& request, const ModelConfig& model,
                                            Index length);

}  // namespace scissorhands
