// Whole-model runs on tiny checkpoints.
#pragma once

#include "oracle/compare/comparison.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {

Path family_folder(const std::string& name);
/// The name of each tiny checkpoint, in alphabetical order.
std::vector<std::string> family_names();
Checkpoint load_family(const std::string& name);
/// The ids that a tiny checkpoint's golden logits are for.
std::vector<Token> golden_tokens(const std::string& name);

/// Writes a random two-layer Llama that is wider than a warp's share of a row, with three query
/// heads of 64 on one KV head, and embeddings of this standard deviation.
Path write_wide_llama(const Scratch& scratch, double embedding_deviation);

/// With a budget of 7, so that every head evicts several times.
CacheRequest small_cache(KvFormat kv);

/// `compare --scope model` on seeded tokens, in windows of 30.
Comparison compare_on(Subject& subject, const Path& folder, const ComparisonRequest& request,
                      Index tokens = 130);
Comparison compare_on(const std::string& subject, const Path& folder,
                      const ComparisonRequest& request);

/// The verdict, and why if it is not a pass.
std::string outcome_of(const Comparison& result);

}  // namespace scissorhands
