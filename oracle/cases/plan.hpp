// A case in outline: small enough to generate and shrink, and valid whatever its options become.
#pragma once

#include "oracle/cases/case.hpp"
#include "oracle/cases/inputs.hpp"
#include "oracle/contract/profile.hpp"

namespace scissorhands {

/// For a whole cache: ends the sequence `reset`, or else feeds each sequence its next `tokens`.
struct Action {
  std::optional<Index> reset;
  std::vector<Index> tokens;
};

/// One row of a call of attention. Its tokens come from its own seed, so keys that a kernel has
/// kept from an earlier call are the wrong ones.
struct RowPlan {
  Index length = 1;
  Index queries = 1;
  std::uint64_t seed = 0;
};
using CallPlan = std::vector<RowPlan>;

/// What all the calls of a compression, or of a selection, ask for.
struct ChoicePlan {
  Index keep = 0;  ///< of the longest prompt, or a selection's count
  Index observe = 0;
  Index pool = 0;
  Index spare_slots = 0;  ///< beyond the longest row of each selection
  bool has_infinities = false;
};

/// It has either a script for a whole cache or calls. A prompt is a call with one row.
struct Plan {
  CacheSetup setup;
  InputKind inputs = InputKind::kGaussian;
  std::vector<std::uint64_t> seeds;  ///< one for each sequence of the script
  std::vector<Action> script;
  std::vector<CallPlan> calls;
  std::uint64_t style = 0;  ///< picks among the forms that the calls' kind of inputs has
  Index shared_tokens = 0;  ///< that the rows of a call begin with, if they share pages
  Profile profile;          ///< the numbers stay within its domain
  ChoicePlan choice;

  Role role() const {
    return role_of(setup.options.policy, !calls.empty() && setup.options.policy == kDefaultPolicy);
  }
  /// The tokens of all actions, calls and rows together.
  Index tokens() const;
  /// Only a plan with calls has rows.
  Index longest_row() const;
};

/// Draws the numbers, and cuts each feed at the evictions that it spans.
Case build_case(const Plan& plan);

/// Brings recent, sink and drop into the ranges that the budget and the policy allow.
void fit_to_budget(CacheOptions& options);
/// Call this after any change to a plan. It makes the options, the queries and each head's terms
/// suit the rest again, and drops calls that have no token.
void make_valid(Plan& plan, const Support& support);

}  // namespace scissorhands
