// Makes the most of a failing case: shrinks it, confirms it, and tries the likely causes.
#pragma once

#include "oracle/cases/check.hpp"
#include "oracle/cases/plan.hpp"

namespace scissorhands {

/// `failure` is what `plan` gave. The request says whether to shrink it, and for how long.
Counterexample investigate(Subject& subject, const Plan& plan, const Failure& failure,
                           const CheckRequest& request);

/// True if the case, which gave `failure`, passes with zeros in the slots that hold no token.
bool passes_without_poison(Subject& subject, Case test, const Failure& failure);

}  // namespace scissorhands
