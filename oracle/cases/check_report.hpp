// How the verdicts of check, replay and judge are shown.
#pragma once

#include "oracle/cases/failure_report.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

/// `subject_argument` is what to give --subject when replaying a failure.
FailureReport report_failure(const CheckResult& result, std::string_view subject_argument);
Section present(const CheckResult& result, const FailureReport& failure);
/// Makes the report of the failure itself, for a caller that keeps no results file.
Section present(const CheckResult& result, std::string_view subject_argument);

Section present_trace(const Outcome& outcome, Role role, std::string_view policy,
                      const std::optional<std::string>& passes_under);

}  // namespace scissorhands
