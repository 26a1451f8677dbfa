// Judges a batch of caches, call by call.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/outcome.hpp"
#include "oracle/contract/profile.hpp"

namespace scissorhands {

class HeadJudge;

class LockStep {
 public:
  LockStep(const CacheSetup& setup, const Profile& profile, FloatType output_type);
  LockStep(const LockStep&) = delete;
  LockStep& operator=(const LockStep&) = delete;
  ~LockStep();

  /// The failure at the earliest step of the first sequence that has one; after it, the judge is
  /// of no further use. Throws Unsupported outside the bound's domain. A response
  /// with no `held` at all is the first part of a call, and only its outputs are judged.
  std::optional<Failure> judge(const Feed& feed, const Response& response);
  void reset(Index sequence);

  Index steps(Index sequence) const;
  Tally tally() const;

 private:
  std::optional<Failure> judge_head(Index head, Index first_row, const Feed& feed,
                                    const Response& response);

  CacheSetup setup_;
  Profile profile_;
  FloatType output_type_;
  std::vector<HeadJudge> heads_;  // [batch, Hkv]
  Tally past_;                    // every step, and the rest for sequences that have ended
};

}  // namespace scissorhands
