// Calls of attention as tensors, which a saved case and a trace lay out alike. docs/traces.md
// defines them.
#pragma once

#include "oracle/contract/calls.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {

struct StoredCalls {
  CacheSetup setup;
  std::vector<AttentionCall> calls;  ///< at least one
};

/// Reads the tensors, the scale and the features. Throws InputError if they do not agree.
StoredCalls read_attention_calls(const TensorFile& file);

std::vector<NamedTensor> tensors_of(const CacheSetup& setup,
                                    const std::vector<AttentionCall>& calls);

/// Gives `setup` the batch and the budget that hold these calls.
void fit_to_calls(CacheSetup& setup, const std::vector<AttentionCall>& calls);

}  // namespace scissorhands
