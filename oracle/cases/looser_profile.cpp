#include "oracle/cases/looser_profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "oracle/contract/profile.hpp"
#include "oracle/judge/judge_trace.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

using Items = std::vector<std::string>;

bool depends_on_profile(const Failure& failure) {
  using enum Failure::Kind;
  return failure.kind == kOutput || failure.kind == kLse || failure.kind == kEviction ||
         failure.kind == kQuantisation;
}

bool may_be_overflow(const Failure& failure) {
  return failure.has_huge_score || !std::isfinite(failure.actual.value_or(0));
}

bool widens_lag(const std::string& profile, const std::string& declared) {
  return Profile::parse(profile, "the profile").lag > Profile::parse(declared, "the profile").lag;
}

/// Of two items with one key, the later is the wider, and the one that counts.
std::string profile_of(const Items& kept, const Items& added) {
  const auto key = [](std::string_view item) { return item.substr(0, item.find('=')); };
  Items items = kept;
  for (const std::string& item : added) {
    std::erase_if(items, [&](const std::string& earlier) { return key(earlier) == key(item); });
    items.push_back(item);
  }
  return items.empty() ? "strict" : fmt::format("{}", fmt::join(items, ","));
}

/// The allowances that would widen `declared`, and of which `failure` could be evidence.
Items items_to_try(const std::string& declared, const Failure& failure) {
  const Profile own = Profile::parse(declared, "the profile");
  Items items;
  for (const Allowance& allowance : allowances()) {
    const Profile alone = Profile::parse(allowance.item, "an allowance");
    const bool widens = allowance.flag != nullptr
                            ? !(own.*allowance.flag)
                            : alone.exp_error > own.exp_error ||
                                  alone.tanh_error > own.tanh_error || alone.lag > own.lag;
    if (widens && failure.step <= allowance.longest_row.value_or(failure.step))
      items.emplace_back(allowance.item);
  }
  return items;
}

/// It keeps what is declared, but for the items that tighten the bound. It adds one allowance if
/// one is enough, and else as few as it can.
std::optional<std::string> narrowest_profile(
    const std::string& declared, const Failure& failure,
    const std::function<Verdict(const std::string&)>& verdict) {
  Items kept = split(declared, ",");
  std::erase_if(kept, [](const std::string& item) {
    return item == "strict" || item.starts_with("depth=") || item.starts_with("rescales=");
  });
  const Items lacking = items_to_try(declared, failure);
  if (verdict(profile_of(kept, lacking)) == Verdict::kFail) return std::nullopt;
  if (verdict(profile_of(kept, {})) == Verdict::kPass) return profile_of(kept, {});
  Items added;
  for (const std::string& item : lacking) {
    const Verdict alone = verdict(profile_of(kept, {item}));
    if (alone == Verdict::kPass) return profile_of(kept, {item});
    if (alone == Verdict::kFail) added.push_back(item);
  }
  for (Index i = std::ssize(added) - 1; i >= 0; --i) {
    Items fewer = added;
    fewer.erase(fewer.begin() + i);
    if (verdict(profile_of(kept, fewer)) != Verdict::kFail) added = fewer;
  }
  if (verdict(profile_of(kept, added)) != Verdict::kPass) return std::nullopt;
  return profile_of(kept, added);
}

/// A shrunk case has few elements, so a wide profile may admit zeros there as well as the answer.
/// Such a case has had all its steps judged, and is within the bound.
Verdict verdict_within_bound(Subject& subject, const Case& test) {
  const Outcome outcome = run_case(subject, test);
  const bool is_only_too_wide =
      outcome.verdict == Verdict::kUnsupported && test.attends_only() && outcome.tally.steps > 0;
  return is_only_too_wide ? Verdict::kPass : outcome.verdict;
}

/// Gives the subject its own profile back at the end.
class Trial {
 public:
  explicit Trial(Subject& subject) : subject_(subject), before_(subject.assumed_profile()) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { subject_.assume_profile(before_); }

  Subject& under(const std::string& profile) {
    subject_.assume_profile(profile);
    return subject_;
  }

 private:
  Subject& subject_;
  std::optional<std::string> before_;
};

}  // namespace

std::optional<std::string> looser_profile(Subject& subject, const Counterexample& example,
                                          const std::optional<CheckRequest>& request,
                                          const Progress& progress) {
  // A shrunk case barely fails, so it may rule out no more than one item.
  const Index most_checks = std::ssize(allowances());
  // A kernel whose products overflow 16 bits also rounds them, and that shows at once.
  constexpr Index kCasesToFindARounding = 100;
  const std::string declared = subject.info().profile;
  const Deadline deadline(request ? request->time_limit : std::nullopt);
  Trial trial(subject);
  const auto check_under = [&](const std::string& profile, bool overlooks_overflow) {
    CheckRequest again{request->cases, request->seed, request->tier};
    again.like = request->like;
    again.time_limit = deadline.time_left();
    if (overlooks_overflow) {
      again.overlook = may_be_overflow;
      again.cases = std::min(again.cases, kCasesToFindARounding);
    }
    return check(trial.under(profile), again, [&](std::string_view, Index done, Index all) {
      progress("trying " + profile, done, all);
    });
  };
  std::vector<Counterexample> examples{example};
  bool needs_overflow = false;
  const auto verdict = [&](const std::string& profile) {
    bool passes_any = false;
    bool explains_all = true;
    for (const Counterexample& known : examples) {
      if (deadline.has_passed()) return Verdict::kFail;
      const Verdict own = verdict_within_bound(trial.under(profile), known.test);
      if (own == Verdict::kFail) return own;
      passes_any = passes_any || own == Verdict::kPass;
      explains_all = explains_all && (own == Verdict::kPass || may_be_overflow(known.failure));
    }
    // A case that overflows 16 bits lies outside the domain of the items that round to them. That
    // is no evidence of such an item, but a lagging maximum shows in no other way.
    needs_overflow = !passes_any && !widens_lag(profile, declared);
    return explains_all ? Verdict::kPass : Verdict::kUnsupported;
  };
  for (Index checks = 0; checks < most_checks; ++checks) {
    if (!depends_on_profile(examples.back().failure) || examples.back().repeats == false) break;
    const auto step = [](const Counterexample& known) { return known.failure.step; };
    const Failure& longest = std::ranges::max_element(examples, {}, step)->failure;
    auto profile = narrowest_profile(declared, longest, verdict);
    if (!profile || verdict(*profile) != Verdict::kPass) break;
    // A NaN alone is no evidence of a rounding, so look for a case that is.
    if (!request) return needs_overflow ? std::nullopt : profile;
    CheckResult result = check_under(needs_overflow ? declared : *profile, needs_overflow);
    if (result.verdict == Verdict::kPass && !needs_overflow) return profile;
    if (!result.counterexample) break;
    examples.push_back(*std::move(result.counterexample));
  }
  return std::nullopt;
}

std::optional<std::string> looser_profile(Trace trace, const Failure& failure) {
  if (!depends_on_profile(failure)) return std::nullopt;
  return narrowest_profile(std::string(trace.profile), failure, [&](const std::string& profile) {
    trace.profile = profile;
    return judge_trace(trace).verdict;
  });
}

}  // namespace scissorhands
