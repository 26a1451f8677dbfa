// The ways in which prompts differ, and selections, beside their shapes. docs/eviction.md lists
// the classes.
#pragma once

#include "oracle/cases/recipe.hpp"
#include "oracle/cases/tier.hpp"

namespace scissorhands {

Factors prompt_factors(const Support& support, Tier tier);
Factors selection_factors(const Support& support, Tier tier);

/// The kinds of input that bear on a policy's scores.
std::vector<InputKind> inputs_for(std::string_view policy);

}  // namespace scissorhands
