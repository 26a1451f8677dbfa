// The draws that every kind of plan shares: types, shapes and tuning. They work only inside
// rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

/// A case with longer rows than this has fewer heads and sequences, so that no case costs much
/// more than the others.
inline constexpr Index kLongestShortRow = 24;

void draw_types(CacheSetup& setup, const Support& support, Index quantised_percent);
std::vector<std::string> draw_tuning(const Support& support);

/// These set what is asked for, or the nearest that the subject takes.
void set_heads(CacheSetup& setup, const Support& support, Index kv_heads, Index group, Index dim);
void set_batch(Plan& plan, const Support& support, Index batch);
/// The largest group and head dimension at once, which need the most registers and shared memory.
void set_widest_heads(CacheSetup& setup, const Support& support);

/// The heads, attention, batch, fill and tuning of a case in the small tier.
void draw_small_setup(Plan& plan, const Support& support, bool is_long, Index least_dim);

/// A plan with the recipe's setup and inputs, and with heads, a scale and a fill drawn for it.
Plan start_plan(const Recipe& recipe, const Support& support);
Index draw_size(const SizeClass& sizes);
/// Any kind that does not dictate the attention, and that suits rows of any length.
InputKind draw_random_inputs(bool attends_only);

/// Long rows are too few to leave their inputs to chance, so they take them in turn. The first
/// are the hardest on a merge of splits.
InputKind inputs_of_long_rows(Index turn);
/// Inputs whose rounding errors add up over a long sum.
InputKind draw_inputs_of_long_sums();

}  // namespace scissorhands
