// The property test: on every generated case, the subject stays in lock step with the oracle.
#pragma once

#include "oracle/cases/run_case.hpp"
#include "oracle/cases/tier.hpp"

namespace scissorhands {

struct CheckRequest {
  Index cases = default_cases(Tier::kSmall);
  std::uint64_t seed = 0;
  Tier tier = Tier::kSmall;
  bool shrink = true;
  /// May give a case's outcome in place of running it; one that is "not run" counts for nothing.
  std::function<std::optional<Outcome>(Index)> recall;
  /// Is given each outcome, in order and one at a time, up to the first failure.
  std::function<void(Index, const Outcome&)> keep;
};

struct Counterexample {
  Case test;
  Failure failure;
  Index original_tokens = 0;  ///< before shrinking
  std::optional<Path> saved_as;
};

struct CheckResult {
  SubjectInfo subject;
  Verdict verdict = Verdict::kNotRun;
  Index cases = 0;        ///< those that were judged, a failing one included
  Index unsupported = 0;  ///< those that were not
  std::string reason;     ///< why the first of those was not
  Tally tally;
  Index failed_case = 0;  ///< its index, from 0, among all that were drawn
  /// The reference kept a cache for a kernel that only attends, as in a whole cache's saved case.
  bool oracle_evicted = false;
  std::optional<Counterexample> counterexample;
  std::optional<std::string> passes_under;  ///< a wider profile, if one was sought and found

  /// Counts the outcome of the case with this index. Cases must come in order.
  void add(Index index, const Outcome& outcome);
};

/// Stops at the first failure. Case i depends on the seed and on i alone, so the result is the
/// same for any number of threads.
CheckResult check(Subject& subject, const CheckRequest& request,
                  const Progress& progress = no_progress);

/// Runs one case, as a check of its own.
CheckResult replay(Subject& subject, const Case& test);

}  // namespace scissorhands
