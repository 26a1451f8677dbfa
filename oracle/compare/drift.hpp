// How far a subject's logits end up from those of the float64 reference, when the reference keeps
// the tokens that the subject keeps. It is a measurement, and no part of the verdict.
#pragma once

#include <memory>

#include "oracle/compare/comparison.hpp"
#include "oracle/judge/model_judge.hpp"

namespace scissorhands {

/// Follows one sequence.
class DriftMeter {
 public:
  DriftMeter(const Checkpoint& model, KvFormat format);
  DriftMeter(const DriftMeter&) = delete;
  DriftMeter& operator=(const DriftMeter&) = delete;
  ~DriftMeter();

  /// Adds the sequence's next calls, which the judge has passed, to `drift`.
  void follow(std::span<const ModelCall> calls, Drift& drift);

 private:
  class FollowingAttention;

  const Checkpoint& model_;
  std::unique_ptr<FollowingAttention> attention_;
  Index steps_ = 0;
};

}  // namespace scissorhands
