// A kernel that only attends has no cache. Where it must follow one, on a real model or in a whole
// cache's saved case, the reference evicts and the kernel is called with the tokens that survive.
#pragma once

#include "oracle/subjects/subject.hpp"
#include "reference/cache/batch_cache.hpp"

namespace scissorhands {

class Survivors {
 public:
  explicit Survivors(const CacheSetup& setup)
      : setup_(setup), reference_(setup.batch, setup.heads, setup.attention, setup.options) {}

  /// Calls the kernel once for each step, with a row for each sequence that takes it.
  Response feed(const Feed& feed, Subject& kernel);
  void reset(Index sequence) { reference_.reset(sequence); }

 private:
  /// What one sequence attends to at one step.
  struct Step {
    Index row = 0;                     ///< of the feed
    std::vector<double> keys, values;  ///< [tokens, Hkv, D], the step's own token included
    /// For each KV head, the first tokens that the kernel must not be given. A kernel counts its
    /// window in rows, so once a cache has gaps it would see tokens that the window hides.
    std::vector<Index> behind_window;
  };

  /// Gives the reference the feed's `row`, which is a step of `sequence`.
  Step take_step(const Feed& feed, Index row, Index sequence);
  /// A row for each step, without its first `left_out` tokens.
  AttentionCall call_of(std::span<const Step> steps, const Feed& feed, Index left_out) const;

  CacheSetup setup_;
  BatchCache reference_;
};

}  // namespace scissorhands
