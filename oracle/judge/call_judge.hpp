// Judges one call of a kernel that only attends, row by row and head by head.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/outcome.hpp"
#include "oracle/contract/profile.hpp"

namespace scissorhands {

/// Throws Unsupported for a key or value that is not finite, which no kernel need be shown.
void require_finite_tokens(const AttentionCall& call);

/// `out` is the kernel's answer, [rows, Hq, D]. Adds the rows that were right to `tally`, and
/// returns the first failure, whose step is the length of its row. Throws Unsupported outside the
/// bound's domain.
std::optional<Failure> judge_call(const CacheSetup& setup, const Profile& profile,
                                  const AttentionCall& call, std::span<const double> out,
                                  Tally& tally);

}  // namespace scissorhands
