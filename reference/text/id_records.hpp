// Token ids as JSON, in the forms in which a tokenizer's output is dumped.
#pragma once

#include <vector>

#include "reference/base/json.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

/// Each value is an array of ids, an array of such values, or an object with `input_ids`. The
/// result has a document for each array of ids, less what an `attention_mask` marks as padding.
std::vector<std::vector<Token>> read_id_records(const std::vector<JsonValue>& values,
                                                Index vocabulary);

}  // namespace scissorhands
