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
  /// Adds the feed's `row`, a step of `sequence`, to the call and then to the reference.
  void add_step(const Feed& feed, Index row, Index sequence, AttentionCall& call);

  CacheSetup setup_;
  BatchCache reference_;
};

}  // namespace scissorhands
