// What `check` tries. The generators know what a subject supports, and nothing of its faults.
#pragma once

#include <rapidcheck/Gen.h>

#include "oracle/cases/plan.hpp"
#include "oracle/cases/tier.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

/// Case number `index` of a run; the large tier takes its kinds of case in turn. `support` must
/// outlive the generator.
rc::Gen<Plan> plans(const Support& support, Tier tier, Index index);

}  // namespace scissorhands
