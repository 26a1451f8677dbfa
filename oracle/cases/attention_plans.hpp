// The plans for a kernel that only attends: a few calls, at lengths where its loops have edges.
// These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"

namespace scissorhands {

/// These three take the features of the recipe, and choose their own sizes.
Plan draw_small_attention(const Recipe& recipe, const Support& support);
/// One length in every 32, up to 1,088 tokens. Any 32 turns in a row try each of those lengths, so
/// the edges of a kernel's splits are met wherever they lie.
Plan draw_sweep_of_lengths(const Recipe& recipe, const Support& support, Index turn);
/// Rows of one token, whose logits lie below any finite stand-in for −∞. It is a small case like
/// the others if the subject takes none whose logits can be exact.
Plan draw_bottomless_logits(const Recipe& recipe, const Support& support);

/// `room` is how many times over the recipe's work would fit the usual work of a case.
Plan draw_calls(const Recipe& recipe, const Support& support, double room);

}  // namespace scissorhands
