// What Gemma 2 and Gemma 3 have in common.
#pragma once

#include "reference/checkpoint/families/family.hpp"

namespace scissorhands {

/// Unless layer_types says otherwise, the last layer of each `period` has no window.
void read_gemma(const JsonValue& json, Index default_context, Index period, ModelConfig& model);

}  // namespace scissorhands
