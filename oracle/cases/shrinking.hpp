// The simpler plans to try in place of one that fails.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

/// The boldest come first. Each is valid, supported and strictly simpler, so shrinking ends.
std::vector<Plan> simpler_plans(const Plan& plan, const Support& support);

}  // namespace scissorhands
