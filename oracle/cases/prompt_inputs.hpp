// The numbers of a prompt that is to be compressed.
#pragma once

#include "oracle/cases/plan.hpp"

namespace scissorhands {

PromptCall build_prompt(const Plan& plan, const RowPlan& row);

}  // namespace scissorhands
