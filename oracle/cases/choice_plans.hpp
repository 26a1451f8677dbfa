// The plans for a compression and for a selection. These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"

namespace scissorhands {

/// A few calls, each of a few tokens.
Plan draw_small_choices(const Support& support);
/// One call with the recipe's sizes, and now and then a shorter one after it.
Plan draw_choices(const Recipe& recipe, const Support& support);

}  // namespace scissorhands
