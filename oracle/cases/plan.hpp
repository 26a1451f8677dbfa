// A case in outline: small enough to generate and shrink, and valid whatever its options become.
#pragma once

#include "oracle/cases/case.hpp"
#include "oracle/cases/inputs.hpp"

namespace scissorhands {

/// For a whole cache: ends the sequence `reset`, or else feeds each sequence its next `tokens`. For
/// a kernel that only attends: one call, whose rows are the first `tokens` of each sequence.
struct Action {
  std::optional<Index> reset;
  std::vector<Index> tokens;
};

struct Plan {
  CacheSetup setup;
  InputKind inputs = InputKind::kGaussian;
  std::vector<std::uint64_t> seeds;  ///< one for each sequence
  std::vector<Action> script;
  bool attends_only = false;

  /// Over all sequences.
  Index tokens() const;
};

/// Draws the numbers, and cuts each feed at the evictions that it spans.
Case build_case(const Plan& plan);

/// Brings recent, sink and drop into the ranges that the budget and the policy allow.
void fit_to_budget(CacheOptions& options);
/// Makes the cache options valid again after any change. A kernel that only attends gets a budget
/// of its longest row.
void fit_options(Plan& plan);

}  // namespace scissorhands
