#include "oracle/cases/run_case.hpp"

#include <fmt/core.h>

#include <array>

#include "oracle/cases/position_tags.hpp"
#include "oracle/cases/survivors.hpp"
#include "oracle/judge/call_judge.hpp"
#include "oracle/judge/choices/choice_judge.hpp"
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

/// An empty row has no query where query lengths are declared, and one elsewhere. This is a copy
/// of a call that was saved for the other kind of subject, or nothing if the call suits as it is.
std::optional<AttentionCall> with_queries_of_empty_rows(const AttentionCall& call,
                                                        const CacheSetup& setup,
                                                        const AttendOnly& form) {
  const std::int32_t wanted = form.query_lengths.is_declared ? 0 : 1;
  const Index width = setup.heads.query_width();
  std::optional<AttentionCall> adapted;
  for (Index row = call.rows() - 1; row >= 0; --row) {
    if (call.lengths[row] > 0 || call.query_lengths[row] == wanted) continue;
    if (!adapted) adapted = call;
    std::vector<double>& q = adapted->q;
    const auto first = q.begin() + starts_of(call.query_lengths)[row] * width;
    wanted == 0 ? q.erase(first, first + width) : q.insert(first, width, 0.0);
    adapted->query_lengths[row] = wanted;
  }
  return adapted;
}

std::optional<Failure> run_attention_calls(Subject& subject, const Case& test,
                                           const Profile& profile, Tally& tally, ErrorMap* errors) {
  const AttendOnly& form = *subject.info().support.attend_only;
  CallJudge judge(test.setup, form.conventions, profile, test.setup.type);
  std::optional<Failure> failure;
  for (const AttentionCall& stored : test.attention_calls) {
    require_finite_tokens(stored);
    const std::optional<AttentionCall> adapted =
        with_queries_of_empty_rows(stored, test.setup, form);
    const AttentionCall& call = adapted ? *adapted : stored;
    try {
      const auto found = judge.judge(call, subject.attend(call), errors);
      if (errors == nullptr) failure = found;
    } catch (const SubjectFault& fault) {
      failure = failure_at(fault, 0, call.lengths.front());
    }
    if (failure) break;
  }
  tally = judge.tally();
  if (!failure) judge.require_telling_profile(test.attention_calls);
  if (!failure) tally.reach += subject.placed();
  return failure;
}

bool wants_tags(const Subject& subject) {
  return subject.info().support.declared.positions_in_values != 0;
}

Chosen ask_choice(Subject& subject, const PromptCall& call, const HeadShape& heads) {
  if (!wants_tags(subject)) return subject.choose(call);
  PromptCall tagged = call;
  tag_tokens(tagged.v, heads, 0, call.tokens, 0);
  return subject.choose(tagged);
}

Chosen ask_choice(Subject& subject, const SelectionCall& call, const HeadShape& /*heads*/) {
  return subject.choose(call);
}

template <class ChoiceCall>
std::optional<Failure> run_choices(Subject& subject, const std::vector<ChoiceCall>& calls,
                                   const CacheSetup& setup, const Profile& profile, Tally& tally) {
  for (std::size_t i = 0; i < calls.size(); ++i) {
    require_domain(calls[i]);
    try {
      const Chosen chosen = ask_choice(subject, calls[i], setup.heads);
      if (auto failure = judge_choice(calls[i], chosen, setup, profile, tally)) return failure;
    } catch (const SubjectFault& fault) {
      Failure failure = failure_of(fault);
      failure.place = fmt::format("call {}", i + 1);
      return failure;
    }
  }
  return std::nullopt;
}

Feed with_tags(Feed feed, const HeadShape& heads, const LockStep& judge) {
  const std::vector<Index> first_rows = starts_of(feed.tokens);
  for (Index sequence = 0; sequence < std::ssize(feed.tokens); ++sequence)
    tag_tokens(feed.v, heads, first_rows[sequence], feed.tokens[sequence], judge.steps(sequence));
  return feed;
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
                                       Tally& tally, std::vector<double>* outputs,
                                       ErrorMap* errors) {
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
      std::optional<Feed> tagged;
      const Feed& feed = wants_tags(subject)
                             ? tagged.emplace(with_tags(call.feed, test.setup.heads, judge))
                             : call.feed;
      const Response response = survivors ? survivors->feed(feed, subject) : subject.feed(feed);
      const auto found = judge.judge(feed, response, errors);
      if (!judge.is_in_step()) failure = found;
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
  tally.reach += subject.placed();
  return failure;
}

/// Given `errors`, it goes on past wrong outputs, and its outcome does not count them.
Outcome run_and_map(Subject& subject, const Case& test, std::vector<double>* outputs,
                    ErrorMap* errors) {
  const Role role = subject.info().support.role();
  if (test.role() != role && (only_chooses(role) || only_chooses(test.role()))) {
    return {.verdict = Verdict::kUnsupported,
            .reason = fmt::format("the case is for {}, and the subject is {}",
                                  description_of(test.role()), description_of(role))};
  }
  if (test.attends_only() && role == Role::kCache) {
    return run_and_map(subject, as_cache_case(test, subject.info().support), outputs, errors);
  }
  Outcome outcome;
  bool created = false;
  try {
    const Profile profile = Profile::parse(subject.create(test.setup), "the subject's profile");
    created = true;
    if (test.attends_only()) {
      outcome.failure = run_attention_calls(subject, test, profile, outcome.tally, errors);
    } else if (role == Role::kCompression) {
      outcome.failure = run_choices(subject, test.prompts, test.setup, profile, outcome.tally);
    } else if (role == Role::kSelection) {
      outcome.failure = run_choices(subject, test.selections, test.setup, profile, outcome.tally);
    } else {
      outcome.failure = run_cache_calls(subject, test, profile, outcome.tally, outputs, errors);
    }
    if (!outcome.failure) subject.destroy();
  } catch (const SubjectFault& fault) {
    outcome.failure = failure_of(fault);
  } catch (const Unsupported& unsupported) {
    outcome.verdict = Verdict::kUnsupported;
    outcome.reason = unsupported.what();
    if (created) subject.discard_worker();
  } catch (const Obstacle& obstacle) {
    outcome.verdict = Verdict::kNotRun;
    outcome.reason = obstacle.what();
    subject.discard_worker();
  }
  outcome.tally.virtual_run = subject.take_virtual_run();
  if (outcome.failure) {
    outcome.verdict = Verdict::kFail;
    subject.discard_worker();
  } else if (outcome.verdict == Verdict::kPass && outcome.tally.steps == 0) {
    outcome.verdict = Verdict::kUnsupported;
    outcome.reason = "the case has no steps";
  }
  return outcome;
}

}  // namespace

Failure failure_of(const SubjectFault& fault) {
  using enum Failure::Kind;
  constexpr std::array kKinds{kCrash, kHang, kMemory, kError};
  return {.kind = kKinds[static_cast<std::size_t>(fault.kind)], .message = fault.what()};
}

Outcome run_case(Subject& subject, const Case& test, std::vector<double>* outputs) {
  return run_and_map(subject, test, outputs, nullptr);
}

ErrorMap map_errors(Subject& subject, const Case& test) {
  ErrorMap errors;
  // The verdict is already known, and calls that it never needed must not take it away.
  try {
    run_and_map(subject, test, nullptr, &errors);
  } catch (const std::runtime_error&) {
    subject.discard_worker();
  }
  return errors;
}

}  // namespace scissorhands
