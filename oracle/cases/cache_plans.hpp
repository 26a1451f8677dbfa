// The plans for a whole cache. These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

Plan draw_small_cache(const Support& support);
/// Rows that cross several pages or splits of hundreds of tokens, with unequal lengths and more
/// than one head. Many kernels have no way to make those tiny.
Plan draw_long_cache(const Support& support, Index turn);
/// The options that users get by default, at budgets that are powers of two.
Plan draw_default_cache(const Support& support, Index turn);
/// A small cache whose positions pass 2,048, the last of the integers that fp16 holds in a row.
Plan draw_long_life(const Support& support);
/// Two sequences go through the recipe's history, and any others take a few tokens beside them.
Plan draw_cache(const Recipe& recipe, const Support& support);
/// Takes its kinds of case in turn, by `index`.
Plan draw_large_cache(const Support& support, Index index);

}  // namespace scissorhands
