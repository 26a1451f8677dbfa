// The property test: on every generated case, the subject stays in lock step with the oracle.
#pragma once

#include "oracle/cases/model_shape.hpp"
#include "oracle/cases/run_case.hpp"
#include "oracle/cases/tier.hpp"

namespace scissorhands {

/// The end of a time limit that begins now. Without a limit it never comes.
class Deadline {
 public:
  explicit Deadline(std::optional<Seconds> limit) : limit_(limit) {}

  std::optional<Seconds> time_left() const {
    if (!limit_) return std::nullopt;
    return *limit_ - (std::chrono::steady_clock::now() - start_);
  }
  bool has_passed() const { return time_left().value_or(Seconds(1)) <= Seconds(0); }

 private:
  std::optional<Seconds> limit_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct CheckRequest {
  Index cases = default_cases(Tier::kSmall);
  std::uint64_t seed = 0;
  Tier tier = Tier::kSmall;
  bool shrink = true;
  /// May give a case's outcome in place of running it; one that is "not run" with no reason counts
  /// for nothing.
  std::function<std::optional<Outcome>(Index)> recall;
  /// Is given each outcome, in order and one at a time, up to the first failure.
  std::function<void(Index, const Outcome&)> keep;
  /// Is told of the failure, and of its case's index, before that case is shrunk.
  std::function<void(Index, const Failure&)> announce;
  /// A failure for which this is true leaves its case unjudged.
  std::function<bool(const Failure&)> overlook;
  /// No case begins after this long. Shrinking then has as long again.
  std::optional<Seconds> time_limit;
  std::optional<ModelShape> like;
};

struct Counterexample {
  Case test;
  Failure failure;
  Index original_tokens = 0;  ///< before shrinking
  std::optional<Path> saved_as;
  std::function<Case()> as_found;  ///< builds the case that `test` was cut down from, if it was

  // These are the results of running it again, if that was done.
  std::optional<bool> repeats;  ///< in a fresh worker
  bool passes_without_poison = false;
  bool passes_in_usual_shape = false;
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
  bool ran_out_of_time = false;
  std::optional<Counterexample> counterexample;
  std::optional<std::string> passes_under;  ///< a wider profile, if one was sought and found
  std::optional<std::string> obstacle;      ///< why the subject could not run here

  /// Counts the outcome of the case with this index. Cases must come in order.
  void add(Index index, const Outcome& outcome);
  /// Follows the last case. A subject that left its virtual GPU idle has not passed on it.
  void close();
};

/// Stops at the first failure, or the first case that meets an obstacle. Case i depends on
/// the seed and on i alone, so the result is the same for any number of threads.
CheckResult check(Subject& subject, const CheckRequest& request,
                  const Progress& progress = no_progress);

/// Runs one case, as a check of its own.
CheckResult replay(Subject& subject, const Case& test);

}  // namespace scissorhands
