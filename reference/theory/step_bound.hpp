// R1: how far one step's output moves when tokens are dropped and the others are rounded.
// docs/theory.md has the proof.
#pragma once

#include "reference/attention/spec.hpp"
#include "reference/cache/format.hpp"
#include "reference/theory/softmax.hpp"

namespace scissorhands {

/// With p the full softmax and õ the exact output over the kept set, the output that a cache
/// gives is within `rounding` plus any one of the three `by_` terms of `full_output`.
struct StepBound {
  RowVector full_output;    ///< o
  double dropped_mass = 0;  ///< δ
  double by_values = 0;     ///< Σ_dropped p_i·‖v_i − õ‖, the tightest
  double by_diameter = 0;   ///< δ·diam(V)
  double by_norm = 0;       ///< 2δ·max‖v‖, the loosest
  double rounding = 0;      ///< tanh(R/4)·diam(V_S) + Σ_S p̂_j·‖v̂_j − v_j‖; zero for f64
  double diameter = 0;      ///< diam(V), which bounds the error of dropping without any theorem
  double noise = 0;         ///< how far apart two float64 evaluations of one output can be

  double total() const { return by_values + rounding; }
};

/// The largest distance within a set of rows that changes little from one call to the next.
class Diameter {
 public:
  double update(const Matrix& points, const Kept& set);

 private:
  Kept members_;
  Index first_ = -1, second_ = -1;  // the pair that is farthest apart
  double squared_ = 0;
};

/// Every key and value that one head's cache was given, both exact and as `format` stores it.
class Shadow {
 public:
  Shadow(Index capacity, Index head_dim, const AttentionSpec& attention, KvFormat format);

  /// Throws InputError if the shadow is full, or the token does not fit the format.
  void append(const RowVector& key, const RowVector& value);

  /// For the query of the token that was appended last.
  StepBound bound(const RowVector& query, const Kept& kept);

 private:
  double rounding_term(const RowVector& scaled_query, const Logits& logits, const Kept& kept);

  AttentionSpec attention_;
  KvFormat format_;
  Index tokens_ = 0;
  std::vector<Index> positions_;
  Matrix keys_, values_;
  Matrix key_errors_;            // k̂ − k
  Eigen::ArrayXd value_errors_;  // ‖v̂ − v‖
  double longest_key_ = 0, longest_value_ = 0, diameter_ = 0;
  Diameter kept_diameter_;
};

}  // namespace scissorhands
