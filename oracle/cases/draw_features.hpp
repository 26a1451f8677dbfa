// Turns the features of a recipe into numbers. These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"

namespace scissorhands {

/// Half the time at a multiple of some power of two, or one token to either side of it.
Index draw_length(const SizeClass& lengths);

/// Gives a plan that has its heads and calls the recipe's features, queries, empty rows and pool.
void draw_features(Plan& plan, const Recipe& recipe, const Support& support);

}  // namespace scissorhands
