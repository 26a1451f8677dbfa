#include "oracle/cases/check_report.hpp"

#include <fmt/core.h>

#include "oracle/cases/verdict_report.hpp"

namespace scissorhands {

FailureReport report_failure(const CheckResult& result, std::string_view subject_argument) {
  FailureReport report = report_failure(result.counterexample, result.subject, subject_argument);
  add_looser_profile(report, result.passes_under);
  return report;
}

Section present(const CheckResult& result, const FailureReport& failure) {
  Section section = start_verdict(
      "Property tests",
      "Generated cases, most of them small and awkward, run through the subject (the kernels under "
      "test) in lock step with a float64 oracle. Every output must lie within a bound derived from "
      "the subject's profile, the arithmetic that it declares. Every eviction must be one that "
      "correct arithmetic could make; it is undetermined if rounding allows more than one.",
      result.verdict);
  section.headline =
      result.verdict == Verdict::kPass
          ? fmt::format("{} agreed with the oracle on {}", result.subject.name,
                        counted(result.cases, "case"))
      : result.verdict == Verdict::kFail ? fmt::format("{} failed case {}", result.subject.name,
                                                       with_commas(result.failed_case + 1))
      : result.obstacle                  ? *result.obstacle
      : result.unsupported == 0 && !result.reason.empty() ? result.reason
                                                          : "no case could be judged";
  add_subject(section, result.subject, result.tally.virtual_run, result.oracle_evicted);
  if (result.unsupported > 0) {
    section.tables.front().rows.push_back(
        {"not judged",
         fmt::format("{}; the first: {}", counted(result.unsupported, "case"), result.reason)});
  }
  section.json.insert(section.json.end(), {{"cases", result.cases},
                                           {"unsupported", result.unsupported},
                                           {"reason", result.obstacle.value_or(result.reason)}});
  const Support& support = result.subject.support;
  add_tally(section, result.tally, result.tally.steps,
            result.oracle_evicted ? Role::kCache : support.role(), support.policy);
  add_reach(section, result.tally.reach, support.role(), support.policy);
  if (result.ran_out_of_time && result.verdict != Verdict::kFail)
    section.tables.front().rows.push_back({"stopped early", "by --seconds"});
  section.json.emplace_back("stopped_early", result.ran_out_of_time);
  add_failure(section, failure);
  section.json.emplace_back("passes_under", result.passes_under);
  return section;
}

Section present(const CheckResult& result, std::string_view subject_argument) {
  return present(result, report_failure(result, subject_argument));
}

Section present_trace(const Outcome& outcome, Role role, std::string_view policy,
                      const std::optional<std::string>& passes_under) {
  Section section = start_verdict("Trace", "", outcome.verdict);
  section.headline =
      outcome.verdict == Verdict::kPass ? "the trace agrees with the oracle" : outcome.reason;
  add_tally(section, outcome.tally, outcome.tally.steps, role, policy);
  add_reach(section, outcome.tally.reach, role, policy);
  if (outcome.failure) section.headline = "the trace leaves the oracle's bounds";
  section.json.emplace_back("reason", outcome.reason);
  FailureReport failure = report_failure(outcome.failure);
  add_looser_profile(failure, passes_under);
  add_failure(section, failure);
  section.json.emplace_back("passes_under", passes_under);
  return section;
}

}  // namespace scissorhands
