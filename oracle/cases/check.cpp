#include "oracle/cases/check.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "oracle/cases/counterexample.hpp"
#include "oracle/cases/generators.hpp"
#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

Plan generate(const Generator& generator, Index index) {
  static std::mutex mutex;  // RapidCheck's generators keep their context in global variables
  const std::lock_guard lock(mutex);
  return generator.plan(index);
}

Outcome run_plan(Subject& subject, const Plan& plan, const CheckRequest& request) {
  Outcome outcome = run_case(subject, build_case(plan));
  if (outcome.failure && request.overlook && request.overlook(*outcome.failure))
    return {.verdict = Verdict::kUnsupported, .reason = outcome.failure->message};
  return outcome;
}

/// Takes outcomes in any order, and adds them up in the order of their cases.
class Ledger {
 public:
  Ledger(CheckResult& result, const CheckRequest& request, const Progress& progress)
      : result_(result),
        request_(request),
        end_(request.cases),
        progress_(progress),
        deadline_(request.time_limit) {}

  /// The next case to run, if any is still needed.
  std::optional<Index> take() {
    const std::lock_guard lock(mutex_);
    if (0 < taken_ && taken_ < end_ && deadline_.has_passed()) {
      end_ = taken_;
      result_.ran_out_of_time = true;
    }
    return taken_ < end_ ? std::optional(taken_++) : std::nullopt;
  }

  void enter(Index index, const Outcome& outcome) {
    const std::lock_guard lock(mutex_);
    if (outcome.failure || outcome.met_obstacle()) end_ = std::min(end_, index + 1);
    waiting_[index] = outcome;
    for (; added_ < end_ && waiting_.contains(added_); waiting_.erase(added_++)) {
      result_.add(added_, waiting_[added_]);
      if (request_.keep) request_.keep(added_, waiting_[added_]);
      failure_ = waiting_[added_].failure;
      progress_("checking", added_ + 1, request_.cases);
    }
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    end_ = 0;
  }

  const std::optional<Failure>& failure() const { return failure_; }

 private:
  std::mutex mutex_;
  CheckResult& result_;
  const CheckRequest& request_;
  Index end_;
  const Progress& progress_;
  Deadline deadline_;
  Index taken_ = 0;
  Index added_ = 0;
  std::map<Index, Outcome> waiting_;
  std::optional<Failure> failure_;
};

}  // namespace

void CheckResult::add(Index index, const Outcome& outcome) {
  tally.virtual_run += outcome.tally.virtual_run;
  if (outcome.met_obstacle()) {
    verdict = Verdict::kNotRun;
    obstacle = outcome.reason;
  }
  if (outcome.verdict == Verdict::kNotRun) return;
  if (outcome.verdict == Verdict::kUnsupported) {
    if (unsupported++ == 0) reason = outcome.reason;
    if (cases == 0) verdict = Verdict::kUnsupported;
    return;
  }
  ++cases;
  tally += outcome.tally;
  // Results files from the first release have such outcomes.
  if (subject.attends_only() && tally.evictions > 0) oracle_evicted = true;
  verdict = outcome.verdict;
  if (verdict == Verdict::kFail) failed_case = index;
}

void CheckResult::close() {
  if (verdict != Verdict::kPass || !subject.left_idle(tally.virtual_run)) return;
  verdict = Verdict::kNotRun;
  obstacle = subject.idle_reason();
}

CheckResult check(Subject& subject, const CheckRequest& request, const Progress& progress) {
  CheckResult result{.subject = subject.info()};
  std::optional<Generator> generator;
  try {
    generator.emplace(subject.info().support,
                      Profile::parse(subject.info().profile, "the subject's profile"), request.tier,
                      request.seed, request.like);
  } catch (const Unsupported& refusal) {
    result.verdict = Verdict::kUnsupported;
    result.reason = refusal.what();
    return result;
  }
  Ledger ledger(result, request, progress);
  parallel_for(subject.info().on_accelerator ? 1 : thread_count(), [&](Index thread) {
    std::optional<Subject> own;
    Subject& runner = thread == 0 ? subject : own.emplace(subject.another());
    try {
      while (const auto index = ledger.take()) {
        const auto known = request.recall ? request.recall(*index) : std::nullopt;
        ledger.enter(*index,
                     known ? *known : run_plan(runner, generate(*generator, *index), request));
      }
    } catch (...) {
      ledger.abandon();
      throw;
    }
  });
  result.close();
  if (const auto& failure = ledger.failure()) {
    if (request.announce) request.announce(result.failed_case, *failure);
    result.counterexample =
        investigate(subject, generate(*generator, result.failed_case), *failure, request);
  }
  return result;
}

CheckResult replay(Subject& subject, const Case& test) {
  CheckResult result{.subject = subject.info()};
  const Outcome outcome = run_case(subject, test);
  result.add(0, outcome);
  result.close();
  result.oracle_evicted = subject.info().attends_only() && !test.attends_only();
  if (outcome.failure) {
    result.counterexample = {test, *outcome.failure, test.tokens()};
    result.counterexample->passes_without_poison =
        passes_without_poison(subject, test, *outcome.failure);
  }
  return result;
}

}  // namespace scissorhands
