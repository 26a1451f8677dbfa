// A setup as the tensors and metadata of a trace or of a saved case. Keys that are not in the
// field table are the user's own, and are passed over.
#pragma once

#include "oracle/contract/fields.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {

/// Throws InputError if the metadata lack the key.
const std::string& required_metadata(const TensorFile& file, std::string_view key);

/// Returns the file's version. Throws InputError unless the metadata name `format` and a version
/// up to `newest`.
Index require_format(const TensorFile& file, std::string_view format, Index newest);

/// The heads and type of the tensors q, k and v, with the metadata's AttentionSpec. `keys` is the
/// number of rows that k and v must have, or −1 for any.
CacheSetup read_attention_setup(const TensorFile& file, Index keys);
/// The same with the features of calls of attention, so k and v may be codes and differ in width.
CacheSetup read_feature_setup(const TensorFile& file);
/// The first with a key for each query, and with the cache options. Those that are left out take
/// their defaults.
CacheSetup read_cache_setup(const TensorFile& file);

/// The tensors q, k and v, as read_attention_setup reads them.
std::vector<NamedTensor> token_tensors(const CacheSetup& setup, std::span<const double> q,
                                       std::span<const double> k, std::span<const double> v);

/// Reads the fields of `scope` that the metadata have.
void read_fields(const TensorFile& file, Field::Scope scope, CacheSetup& setup);

}  // namespace scissorhands
