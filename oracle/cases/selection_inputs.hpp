// The scores of a selection.
#pragma once

#include "oracle/cases/plan.hpp"

namespace scissorhands {

SelectionCall build_selection(const Plan& plan, const CallPlan& rows);

}  // namespace scissorhands
