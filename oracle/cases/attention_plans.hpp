// The plans for a kernel that only attends: a few calls, at lengths where its loops have edges.
// These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

Plan draw_small_attention(const Support& support);
/// Rows that cross several pages or splits of hundreds of tokens, with more than one head.
Plan draw_long_attention(const Support& support, Index turn);
/// One length in every 32, up to 1,088 tokens. Any 32 turns in a row try each of those lengths, so
/// the edges of a kernel's splits are met wherever they lie.
Plan draw_sweep_of_lengths(const Support& support, Index turn);
/// Takes its kinds of case in turn, by `index`.
Plan draw_large_attention(const Support& support, Index index);

}  // namespace scissorhands
