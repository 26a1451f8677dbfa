// One call of the table "attend", as the toy kernel understands it.
#pragma once

#include "proptests/mutants/attend/declaration.hpp"
#include "proptests/mutants/attend/roundings.hpp"

namespace scissorhands::toy::attend {

/// The arguments, with the configuration and the declared conventions beside them.
struct Call : sh_attend {
  Call(const sh_attend& step, const Declaration& declared);

  Index group() const { return query_heads / kv_heads; }
  Index pages_of(Index row) const { return ceil_div(lengths[row], page_size); }

  Index query_heads, kv_heads, head_dim, value_dim, window;
  float scale, cap;
  FloatType type;
  std::optional<ByteFormat> codes;
  Formats formats;
  std::int32_t lse_base, alibi_origin;
  bool bias_before_cap, zeroes_empty_rows;
  /// The offset of each tensor's last vector.
  Index last_query, last_key, last_value;
};

struct Row {
  Index index, length;
  Index first_query, queries;
};

/// One head of one query.
struct Query {
  const Call& call;
  const Row& row;
  Index index;  ///< within its row
  Index head;

  Index position() const { return row.length - row.queries + index; }
  Index place_in_group() const { return head % call.group(); }
};

/// The tokens from `first` up to, but without, `end`.
struct Range {
  Index first = 0, end = 0;

  Index size() const { return end - first; }
};

/// Where a token lies.
struct Address {
  Index page, slot;
};

}  // namespace scissorhands::toy::attend
