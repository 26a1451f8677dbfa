// Prompts and selections as the tensors of a saved case. docs/traces.md defines them.
#pragma once

#include "oracle/contract/choice_calls.hpp"
#include "oracle/contract/setup.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {

/// These also fill in the setup. They throw InputError if the tensors do not agree.
std::vector<PromptCall> read_prompts(const TensorFile& file, CacheSetup& setup);
std::vector<SelectionCall> read_selections(const TensorFile& file, CacheSetup& setup);

std::vector<NamedTensor> tensors_of(const CacheSetup& setup, const std::vector<PromptCall>& calls);
std::vector<NamedTensor> tensors_of(const CacheSetup& setup,
                                    const std::vector<SelectionCall>& calls);

}  // namespace scissorhands
