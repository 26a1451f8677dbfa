// For a subject that keeps no positions: each value carries its token's position in its last
// elements, as the C header says. The judge sees the same values as the subject.
#pragma once

#include "oracle/contract/support.hpp"

namespace scissorhands {

/// `v` has one token's values, [Hkv, D].
inline void tag_values(std::span<double> v, Index head_dim, Index position) {
  for (Index end = head_dim; end <= std::ssize(v); end += head_dim) {
    for (Index digit = 0; digit < kPositionColumns; ++digit)
      v[end - kPositionColumns + digit] = static_cast<double>(position >> 8 * digit & 255) / 256;
  }
}

/// Tags `count` tokens of `v`, [tokens, Hkv, D], from `first_row` on, with consecutive positions.
inline void tag_tokens(std::span<double> v, const HeadShape& heads, Index first_row, Index count,
                       Index first_position) {
  for (Index i = 0; i < count; ++i) {
    tag_values(v.subspan((first_row + i) * heads.kv_width(), heads.kv_width()), heads.head_dim,
               first_position + i);
  }
}

}  // namespace scissorhands
