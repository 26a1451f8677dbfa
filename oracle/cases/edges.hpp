// The tokens of a row at which a kernel is likeliest to go wrong.
#pragma once

#include "oracle/cases/plan.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {

/// Up to `count` distinct positions. First come the ends of the row, of its windows and of its
/// queries. A random choice of the tokens beside the edges of tiles and of splits follows.
std::vector<Index> edge_tokens(const RowPlan& row, const AttentionSpec& attention, Index count,
                               Random random);

}  // namespace scissorhands
