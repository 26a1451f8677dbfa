// The calls that a subject gets and its answers, in the oracle's own types. Every number is exact
// in the setup's type.
#pragma once

#include "oracle/contract/setup.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {

/// A call of a kernel that only attends. A row's queries belong to its last tokens.
struct AttentionCall {
  std::vector<std::int32_t> lengths;        ///< [rows]: the tokens of each row
  std::vector<std::int32_t> query_lengths;  ///< [rows]: an empty row has one query, or none
  std::vector<double> q;                    ///< [Σ query_lengths, Hq, D]
  std::vector<double> k, v;  ///< [Σ lengths, Hkv, D or Dv], row after row; codes in an 8-bit cache
  std::vector<double> k_scale, v_scale;  ///< of such a cache: [1], [Hkv] or [Σ lengths, Hkv]

  Index rows() const { return std::ssize(lengths); }
  Index tokens() const { return std::accumulate(lengths.begin(), lengths.end(), Index{0}); }
  Index queries() const {
    return std::accumulate(query_lengths.begin(), query_lengths.end(), Index{0});
  }
};

struct AttentionAnswer {
  std::vector<double> out;  ///< [queries, Hq, Dv]
  std::vector<double> lse;  ///< [queries, Hq], from a subject that declares it
};

/// Where each row begins in a tensor that has `counts` items for each, and then where they end.
inline std::vector<Index> starts_of(const std::vector<std::int32_t>& counts) {
  std::vector<Index> starts{0};
  for (const Index count : counts) starts.push_back(starts.back() + count);
  return starts;
}

/// The place in k_scale or v_scale of a token's scale. The token is counted over all rows.
inline Index scale_index(const CacheSetup& setup, Index token, Index kv_head) {
  switch (setup.features.scales) {
    case ScaleKind::kTensor: return 0;
    case ScaleKind::kHead: return kv_head;
    default: return token * setup.heads.kv_heads + kv_head;
  }
}

/// How many scales the keys of a call have.
inline Index scale_count(const CacheSetup& setup, Index tokens) {
  return setup.features.codes ? scale_index(setup, tokens - 1, setup.heads.kv_heads - 1) + 1 : 0;
}

/// A call of a whole cache: the next steps of each sequence, with one row for each token.
struct Feed {
  std::vector<std::int32_t> tokens;  ///< [batch]
  std::vector<double> q;             ///< [rows, Hq, D], sequence after sequence
  std::vector<double> k, v;          ///< [rows, Hkv, D]
};

/// A whole cache's answer to a feed.
struct Response {
  std::vector<double> out;               ///< [rows, Hq, D]
  std::vector<std::vector<Index>> held;  ///< [batch·Hkv]: the positions, in any order
  SideTensors k, v;                      ///< how the rows were stored, each [rows, Hkv, width]
};

/// `count` of the `rows` equal parts of `all`, from `first` on.
template <class T>
std::vector<T> part_of(const std::vector<T>& all, Index rows, Index first, Index count) {
  const Index width = std::ssize(all) / rows;
  return {all.begin() + first * width, all.begin() + (first + count) * width};
}

/// The same part of each side tensor.
inline SideTensors side_part_of(const SideTensors& all, Index rows, Index first, Index count) {
  return map_each(all, [&](const auto& tensor) { return part_of(tensor, rows, first, count); });
}

}  // namespace scissorhands
