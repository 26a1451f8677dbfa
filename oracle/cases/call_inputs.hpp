// The numbers in a call of attention.
#pragma once

#include "oracle/cases/plan.hpp"

namespace scissorhands {

AttentionCall build_call(const Plan& plan, const CallPlan& rows);

}  // namespace scissorhands
