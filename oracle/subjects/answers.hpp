// Reading tensors from a worker's answer. Each reader throws SubjectFault for one of the wrong
// size.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/worker/message.hpp"

namespace scissorhands {

std::string_view field_of_size(const Message& answer, const Key& key, Index bytes);
std::vector<std::int32_t> integers(const Message& answer, const Key& key, Index count);
std::vector<double> floats(const Message& answer, const Key& key, Index count, FloatType type);
/// The positions of each head, from a table that has `stride` entries for each and their counts.
std::vector<std::vector<Index>> read_lists(const Message& answer, const Key& counts_key,
                                           const Key& lists_key, Index heads, Index stride);

/// Room to show an eviction that comes too late, without paying for a budget that is never used.
Index held_stride(const CacheSetup& setup, Index most_steps);

/// The held tokens and the side tensors of a feed of `rows`. A whole model has them for each layer.
Response read_cache_outputs(const Message& answer, std::optional<Index> layer,
                            const CacheSetup& setup, Index rows, Index stride);

}  // namespace scissorhands
