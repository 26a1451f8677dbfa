// The replaceable parts of a small float32 kernel that only attends. The defaults are correct; a
// variant swaps one or two. None of this shares arithmetic with the oracle.
#pragma once

#include <limits>
#include <vector>

#include "proptests/mutants/attend/call.hpp"
#include "proptests/mutants/attend/loops.hpp"

namespace scissorhands::toy::attend {

using Floats = std::vector<float>;

/// What one head of one query gets.
struct Answer {
  Floats output;
  float lse = 0;  ///< in base e
};

/// The keys that a query at `position` sees.
inline Range causal_window(Index position, Index window) {
  return {window > 0 ? std::max<Index>(0, position + 1 - window) : 0, position + 1};
}

struct Parts {
  Declaration declared;

  // The arguments.
  void (*read_call)(Call&) = [](Call&) {};
  void (*read_row)(Row&, const Call&) = [](Row&, const Call&) {};

  // Where things lie.
  Index (*kv_head)(Index head, const Call&) = [](Index head, const Call& call) {
    return head / call.group();
  };
  Index (*query_offset)(const Query&) = [](const Query& q) {
    return (q.row.first_query + q.index) * q.call.q_strides[0] + q.head * q.call.q_strides[1];
  };
  Index (*page)(const Call&, Index row, Index entry) = [](const Call& call, Index row,
                                                          Index entry) -> Index {
    return call.table[row * call.table_width + entry];
  };
  void (*locate)(Address&, const Call&) = [](Address&, const Call&) {};
  Index (*offset)(Index) = [](Index elements) { return elements; };

  // The 8-bit cache.
  double (*code)(char, ByteFormat) = decode;
  /// The page and slot under which a token's own scales lie.
  Address (*scales_address)(Address, Index token, const Call&) =
      [](Address address, Index, const Call&) { return address; };
  /// If so, the products take the bare codes, and the scales come afterwards.
  bool scales_late = false;

  // Logits.
  Range (*visible)(const Query&) = [](const Query& q) {
    return causal_window(q.position(), q.call.window);
  };
  /// If so, the scale goes into the query before that is rounded.
  bool scales_query = false;
  void (*round_query)(std::span<float>, Formats) = round_each<unrounded>;
  void (*round_cache)(std::span<float>, const Call&) = [](std::span<float>, const Call&) {};
  float (*product)(std::span<const float> q, const float* key, Formats) = dot<>;
  float (*tanh)(float) = [](float x) { return std::tanh(x); };
  float (*slope)(const Query&) = [](const Query& q) { return q.call.alibi_slopes[q.head]; };
  float (*sink)(const Query&) = [](const Query& q) { return q.call.sink_logits[q.head]; };
  /// `first` is the position of the first logit.
  void (*mask)(std::span<float> logits, Index first, const Query&) = [](std::span<float>, Index,
                                                                        const Query&) {};

  // The softmax. It is online within a split, and splits are merged by their log-sum-exp.
  Index (*split_length)(Index tokens) = [](Index tokens) { return tokens; };
  Index tile = std::numeric_limits<std::int32_t>::max();
  float first_peak = -std::numeric_limits<float>::infinity();
  /// The running maximum stays where it is unless it would rise by more than this.
  float lag = 0;
  /// If the first split does not, the sink joins in the merge.
  bool (*starts_with_sink)(Index split) = [](Index split) { return split == 0; };
  float (*weight)(float logit, float peak) = [](float logit, float peak) {
    return std::exp(logit - peak);
  };
  float (*rescale)(float rise) = [](float rise) { return std::exp(-rise); };
  Rounding round_weight = unrounded;
  void (*accumulate)(std::span<float> sums, float weight, const float* value,
                     Formats) = add_weighted<>;
  void (*round_after_tile)(std::span<float>, Formats) = round_each<unrounded>;
  /// For an output that is stored and read again: a split's, or one that still lacks its scale.
  void (*round_part)(std::span<float>, Formats) = round_each<unrounded>;

  // The results.
  void (*finish)(Answer&, const Query&) = [](Answer&, const Query&) {};
  bool (*writes)(const Query&) = [](const Query&) { return true; };
  void (*after_call)(const Call&) = [](const Call&) {};
};

}  // namespace scissorhands::toy::attend
