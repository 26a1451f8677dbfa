#include "oracle/cases/check.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "oracle/cases/generators.hpp"
#include "oracle/cases/shrinking.hpp"
#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

// Shrinking stops after this much work, counted and not timed, so that it repeats exactly.
constexpr Index kShrinkingWork = 40'000'000;
constexpr Index kWorkOfStarting = 20'000;

/// A cache attends at every step, and a kernel that only attends meets each token once.
Index work_of(const Plan& plan) {
  const Index tokens = plan.tokens();
  const Index meetings = plan.attends_only ? 4 : std::min(tokens, plan.setup.options.budget);
  return kWorkOfStarting + tokens * meetings / 4;
}

rc::Shrinkable<Plan> generate(const Support& support, const CheckRequest& request, Index index) {
  static std::mutex mutex;  // RapidCheck's generators keep their context in global variables
  const std::lock_guard lock(mutex);
  const rc::Random random({request.seed, static_cast<std::uint64_t>(index), 0, 0});
  return rc::shrinkable::shrinkRecur(
      plans(support, request.tier, index)(random, rc::kNominalSize).value(),
      [&support](const Plan& plan) {
        return rc::seq::fromContainer(simpler_plans(plan, support));
      });
}

Counterexample shrink(Subject& subject, const rc::Shrinkable<Plan>& plan, const Failure& failure) {
  Counterexample original{build_case(plan.value()), failure, plan.value().tokens()};
  Counterexample smallest = original;
  // Every candidate that still hangs costs a whole timeout, so use a short one and confirm.
  const Seconds timeout = subject.timeout();
  const bool hangs = failure.kind == Failure::Kind::kHang;
  if (hangs) subject.set_timeout(std::min(timeout, Seconds(0.1) + 10 * subject.slowest_call()));

  Index work = 0;
  rc::shrinkable::findLocalMin(plan, [&](const Plan& candidate) {
    if (work > kShrinkingWork) return false;
    work += work_of(candidate);
    Case test = build_case(candidate);
    const Outcome outcome = run_case(subject, test);
    if (!outcome.failure || outcome.failure->kind != failure.kind) return false;
    smallest.test = std::move(test);
    smallest.failure = *outcome.failure;
    return true;
  });

  if (!hangs) return smallest;
  subject.set_timeout(timeout);
  const Outcome confirmation = run_case(subject, smallest.test);
  if (!confirmation.failure) return original;
  smallest.failure = *confirmation.failure;
  return smallest;
}

/// Takes outcomes in any order, and adds them up in the order of their cases.
class Ledger {
 public:
  Ledger(CheckResult& result, const CheckRequest& request, const Progress& progress)
      : result_(result), request_(request), end_(request.cases), progress_(progress) {}

  /// The next case to run, if any is still needed.
  std::optional<Index> take() {
    const std::lock_guard lock(mutex_);
    return taken_ < end_ ? std::optional(taken_++) : std::nullopt;
  }

  void enter(Index index, const Outcome& outcome) {
    const std::lock_guard lock(mutex_);
    if (outcome.failure) end_ = std::min(end_, index + 1);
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
  Index taken_ = 0;
  Index added_ = 0;
  std::map<Index, Outcome> waiting_;
  std::optional<Failure> failure_;
};

}  // namespace

void CheckResult::add(Index index, const Outcome& outcome) {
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

CheckResult check(Subject& subject, const CheckRequest& request, const Progress& progress) {
  const Support& support = subject.info().support;
  CheckResult result{.subject = subject.info()};
  Ledger ledger(result, request, progress);
  parallel_for(subject.info().on_accelerator ? 1 : thread_count(), [&](Index thread) {
    std::optional<Subject> own;
    Subject& runner = thread == 0 ? subject : own.emplace(subject.another());
    try {
      while (const auto index = ledger.take()) {
        const auto known = request.recall ? request.recall(*index) : std::nullopt;
        ledger.enter(
            *index, known
                        ? *known
                        : run_case(runner, build_case(generate(support, request, *index).value())));
      }
    } catch (...) {
      ledger.abandon();
      throw;
    }
  });
  if (const auto& failure = ledger.failure()) {
    const rc::Shrinkable<Plan> plan = generate(support, request, result.failed_case);
    result.counterexample =
        request.shrink ? shrink(subject, plan, *failure)
                       : Counterexample{build_case(plan.value()), *failure, plan.value().tokens()};
  }
  return result;
}

CheckResult replay(Subject& subject, const Case& test) {
  CheckResult result{.subject = subject.info()};
  const Outcome outcome = run_case(subject, test);
  result.add(0, outcome);
  result.oracle_evicted = subject.info().attends_only() && !test.attends_only();
  if (outcome.failure) result.counterexample = {test, *outcome.failure, test.tokens()};
  return result;
}

}  // namespace scissorhands
