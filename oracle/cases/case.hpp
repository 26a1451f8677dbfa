// A test case with every number in it, so that it can be run again by any later version.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

/// Ends the sequence `reset`, or else makes `feed`, which spans no eviction.
struct Call {
  std::optional<Index> reset;
  Feed feed;
};

/// A case has only one of the four kinds of call.
struct Case {
  CacheSetup setup;
  std::string inputs;       ///< where the numbers came from, for the reader
  std::vector<Call> calls;  ///< of a whole cache
  std::vector<AttentionCall> attention_calls;
  std::vector<PromptCall> prompts;
  std::vector<SelectionCall> selections;

  Role role() const { return role_of(setup.options.policy, attends_only()); }
  bool attends_only() const { return !attention_calls.empty(); }
  /// The tokens of all calls and sequences together.
  Index tokens() const;
};

/// Puts calls of attention to a whole cache. Each row becomes a sequence
/// whose queries are zero but for the row's own, under a budget that it does not reach.
Case as_cache_case(const Case& test, const Support& support);

}  // namespace scissorhands
