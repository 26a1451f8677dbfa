// Reads a call's tensors into floats.
#pragma once

#include "proptests/mutants/attend/parts.hpp"

namespace scissorhands::toy::attend {

/// Some tokens of one KV head of one row.
struct Tokens {
  Range range;
  Floats keys, values;
  Floats key_scales, value_scales;  ///< of each token; empty unless they are still to be applied
};

/// An offset outside a tensor wraps round into it, so that a mutant reads the same wrong numbers
/// on every run.
class Reader {
 public:
  Reader(const Call& call, const Parts& parts);

  void read_query(const Query& query, Floats& target) const;
  void read_tokens(const Row& row, Index kv_head, Range range, Tokens& target) const;

 private:
  void read_cache(const void* tensor, Index offset, float scale, std::span<float> target) const;
  Index scale_index(Address address, Index token, Index kv_head) const;

  const Call& call_;
  const Parts& parts_;
  std::array<float, 256> codes_{};  // by their byte
};

}  // namespace scissorhands::toy::attend
