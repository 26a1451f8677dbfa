// The plans for a kernel that only attends: a few calls, at lengths where its loops have edges.
// These work only inside rc::gen::exec.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

Plan draw_small_attention(const Support& support);
/// Rows that cross several pages or splits of hundreds of tokens, with more than one head.
Plan draw_long_attention(const Support& support, Index turn);
/// Takes its kinds of case in turn, by `index`.
Plan draw_large_attention(const Support& support, Index index);

}  // namespace scissorhands
