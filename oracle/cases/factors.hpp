// The ways in which cases differ, as far as a subject has declared them. docs/judging.md lists
// the classes of sizes.
#pragma once

#include "oracle/cases/recipe.hpp"
#include "oracle/cases/tier.hpp"

namespace scissorhands {

/// The features of calls of attention, which cases of any size may have.
Factors feature_factors(const AttendOnly& form, Tier tier);

/// Those and the sizes, types, inputs and tuning; or the factors of a subject with another role.
Factors all_factors(const Support& support, Tier tier);

/// The same for calls of attention, but with only such shapes as served models have. Kernels keep
/// their fast paths for those, and it takes several conditions at once to enter one.
Factors served_factors(const Support& support);

}  // namespace scissorhands
