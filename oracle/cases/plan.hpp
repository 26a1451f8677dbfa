// A case in outline: small enough to generate and shrink, and valid whatever its options become.
#pragma once

#include "oracle/cases/case.hpp"
#include "oracle/cases/inputs.hpp"

namespace scissorhands {

/// Each sequence of a kernel that only attends has this many unrelated sets of tokens. Calls take
/// them by turns, so that keys which a kernel has kept from its last call are the wrong ones.
inline constexpr Index kTokenSets = 2;

/// For a whole cache: ends the sequence `reset`, or else feeds each sequence its next `tokens`. For
/// a kernel that only attends: one call, whose rows are the first `tokens` of each sequence.
struct Action {
  std::optional<Index> reset;
  std::vector<Index> tokens;
  Index token_set = 0;
};

struct Plan {
  CacheSetup setup;
  InputKind inputs = InputKind::kGaussian;
  std::vector<std::uint64_t> seeds;  ///< one for each sequence
  std::vector<Action> script;
  bool attends_only = false;

  /// The tokens of all actions and sequences together.
  Index tokens() const;
  /// Only a plan that attends has rows.
  Index longest_row() const;
};

/// Draws the numbers, and cuts each feed at the evictions that it spans.
Case build_case(const Plan& plan);

/// Brings recent, sink and drop into the ranges that the budget and the policy allow.
void fit_to_budget(CacheOptions& options);
/// Call this after any change to a plan. It makes the cache options suit the rest again.
void make_valid(Plan& plan);

}  // namespace scissorhands
