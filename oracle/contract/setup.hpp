// What a subject is told before its first call. fields.hpp has a row for each setting.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "oracle/contract/features.hpp"
#include "reference/attention/spec.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

/// One layer's caches for a batch of sequences. A kernel that only attends gets one too, and its
/// rows have at most budget + 1 tokens.
struct CacheSetup {
  Index batch = 1;
  HeadShape heads;
  FloatType type = FloatType::kF16;  ///< of q, k, v and the output
  AttentionSpec attention;
  CacheOptions options;
  std::optional<std::uint8_t> fill = 0xFF;  ///< the byte that the subject fills its memory with
  std::vector<std::string> tuning;          ///< the subject's own options, each "key=value"
  Features features;                        ///< only calls of attention have these two
  Placement placement;

  Index value_dim() const { return features.value_dim > 0 ? features.value_dim : heads.head_dim; }
  Index value_width() const { return heads.kv_heads * value_dim(); }
  bool has_usual_scale() const { return attention.scale == usual_scale(heads.head_dim); }
};

/// The options of a cache that holds `length` tokens without ever evicting.
inline CacheOptions never_evicting(Index length, KvFormat format) {
  return {.budget = length, .window = 1, .recent = 0, .kv = format};
}

/// The options that go with calls of attention. The longest row has budget + 1 tokens, as a cache
/// has just before it evicts, so that a kernel which sizes anything by the budget meets its limit.
inline CacheOptions options_for_rows(Index longest, FloatType type) {
  return never_evicting(std::max<Index>(1, longest - 1), kv_format_of(type));
}

}  // namespace scissorhands
