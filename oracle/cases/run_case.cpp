#include "oracle/cases/run_case.hpp"

#include <array>

#include "oracle/cases/survivors.hpp"
#include "oracle/judge/call_judge.hpp"
#include "oracle/judge/lock_step.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {
namespace {

/// A crash or a hang is of a whole call, so the call's first step stands for it.
Failure failure_at(const SubjectFault& fault, Index sequence, Index step) {
  Failure failure = failure_of(fault);
  failure.sequence = sequence;
  failure.step = step;
  return failure;
}

std::optional<Failure> run_attention_calls(Subject& subject, const Case& test,
                                           const Profile& profile, Tally& tally) {
  for (const AttentionCall& call : test.attention_calls) {
    require_finite_tokens(call);
    try {
      if (auto failure = judge_call(test.setup, profile, call, subject.attend(call), tally))
        return failure;
    } catch (const SubjectFault& fault) {
      return failure_at(fault, 0, call.lengths.front());
    }
  }
  return std::nullopt;
}

Failure failure_in(const SubjectFault& fault, const Call& call, const LockStep& judge) {
  if (call.reset) return failure_at(fault, *call.reset, judge.steps(*call.reset));
  for (Index sequence = 0; sequence < std::ssize(call.feed.tokens); ++sequence) {
    if (call.feed.tokens[sequence] > 0)
      return failure_at(fault, sequence, judge.steps(sequence) + 1);
  }
  return failure_of(fault);
}

std::optional<Failure> run_cache_calls(Subject& subject, const Case& test, const Profile& profile,
                                       Tally& tally, std::vector<double>* outputs) {
  LockStep judge(test.setup, profile, test.setup.type);
  std::optional<Survivors> survivors;
  if (subject.info().attends_only()) survivors.emplace(test.setup);
  std::optional<Failure> failure;
  for (const Call& call : test.calls) {
    try {
      if (call.reset) {
        survivors ? survivors->reset(*call.reset) : subject.reset(*call.reset);
        judge.reset(*call.reset);
        continue;
      }
      const Response response =
          survivors ? survivors->feed(call.feed, subject) : subject.feed(call.feed);
      failure = judge.judge(call.feed, response);
      if (outputs != nullptr) append(*outputs, response.out);
    } catch (const SubjectFault& fault) {
      failure = failure_in(fault, call, judge);
    } catch (const Unsupported&) {
      tally = judge.tally();
      throw;
    }
    if (failure) break;
  }
  tally = judge.tally();
  return failure;
}

}  // namespace

Failure failure_of(const SubjectFault& fault) {
  using enum Failure::Kind;
  constexpr std::array kKinds{kCrash, kHang, kMemory, kError};
  return {.kind = kKinds[static_cast<std::size_t>(fault.kind)], .message = fault.what()};
}

Outcome run_case(Subject& subject, const Case& test, std::vector<double>* outputs) {
  if (test.attends_only() && !subject.info().attends_only()) {
    return run_case(subject, as_cache_case(test, subject.info().support), outputs);
  }
  Outcome outcome;
  bool created = false;
  try {
    const Profile profile = Profile::parse(subject.create(test.setup), "the subject's profile");
    created = true;
    if (test.attends_only()) {
      outcome.failure = run_attention_calls(subject, test, profile, outcome.tally);
    } else {
      outcome.failure = run_cache_calls(subject, test, profile, outcome.tally, outputs);
    }
    if (!outcome.failure) subject.destroy();
  } catch (const SubjectFault& fault) {
    outcome.failure = failure_of(fault);
  } catch (const Unsupported& unsupported) {
    outcome.verdict = Verdict::kUnsupported;
    outcome.reason = unsupported.what();
    if (created) subject.discard_worker();
  }
  if (outcome.failure) {
    outcome.verdict = Verdict::kFail;
    subject.discard_worker();
  } else if (outcome.verdict == Verdict::kPass && outcome.tally.steps == 0) {
    outcome.verdict = Verdict::kUnsupported;
    outcome.reason = "the case has no steps";
  }
  return outcome;
}

}  // namespace scissorhands
