// Judges the calls of a subject that only chooses tokens. Each call stands alone. A failure's step
// is the length of its prompt or row.
#pragma once

#include "oracle/contract/choice_calls.hpp"
#include "oracle/contract/outcome.hpp"
#include "oracle/contract/profile.hpp"

namespace scissorhands {

/// These throw Unsupported for numbers that no subject need be shown.
void require_domain(const PromptCall& call);
void require_domain(const SelectionCall& call);

/// These return the first failure, and add a call that passes to the tally, as one step for its
/// prompt or for each row. The first throws Unsupported outside the domain of its policy's
/// intervals.
std::optional<Failure> judge_choice(const PromptCall& call, const Chosen& kept,
                                    const CacheSetup& setup, const Profile& profile, Tally& tally);
std::optional<Failure> judge_choice(const SelectionCall& call, const Chosen& selected,
                                    const CacheSetup& setup, const Profile& profile, Tally& tally);

}  // namespace scissorhands
