// The calls that a subject gets and its answers, in the oracle's own types. Every number is exact
// in the setup's type.
#pragma once

#include "oracle/contract/setup.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {

/// A call of a kernel that only attends. Each row has one query, which belongs to its last token.
struct AttentionCall {
  std::vector<std::int32_t> lengths;  ///< [rows]: the tokens of each row, at least 1
  std::vector<double> q;              ///< [rows, Hq, D]
  std::vector<double> k, v;           ///< [Σ lengths, Hkv, D], row after row
};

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
