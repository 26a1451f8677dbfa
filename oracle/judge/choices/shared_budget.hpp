// The test of Ada-KV's choice, in which the heads of a layer share one budget.
#pragma once

#include <vector>

#include "oracle/judge/eviction/admissibility.hpp"

namespace scissorhands {

/// Each head keeps its `safe` best candidates, and the best of all the others stay too. Every head
/// must have kept at least `safe`. Ties are free.
Admissibility test_shared_budget(const std::vector<std::vector<Candidate>>& heads, Index safe);

}  // namespace scissorhands
