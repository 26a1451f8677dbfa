// Judges one sequence of a whole model, stage by stage. The oracle owns the graph and takes each
// stage's input from the subject's earlier taps, so errors do not add up and wrong wiring fails.
#pragma once

#include <deque>

#include "oracle/contract/model_calls.hpp"
#include "oracle/judge/lock_step.hpp"
#include "reference/base/matrix.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// One sequence's part in a call, and what came back.
struct ModelCall {
  SequenceFeed feed;
  Sampling sampling;
  SequenceResponse response;
};

/// The rows of one tap, over consecutive calls.
Matrix tap_values(std::span<const ModelCall> calls, TapName name);

class ModelJudge {
 public:
  /// `layers` are the run's, of any batch; `profile` is the attention's.
  ModelJudge(const Checkpoint& model, const ModelArithmetic& arithmetic,
             std::span<const CacheSetup> layers, const Profile& profile);

  /// The sequence's next calls; many at once are cheaper. Returns the failure of the earliest
  /// step, and there of the earliest stage. Throws Unsupported outside the bounds' domain.
  std::optional<Failure> judge(std::span<const ModelCall> calls);

  Tally tally() const;
  /// The largest share of its bound that each kind of stage has used.
  const std::map<std::string, double>& allowances() const { return allowances_; }

 private:
  class Walk;

  const Checkpoint& model_;
  ModelArithmetic arithmetic_;
  std::deque<LockStep> attention_;
  Index steps_ = 0;
  std::map<std::string, double> allowances_;
};

}  // namespace scissorhands
