#include "oracle/cases/looser_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "oracle/judge/judge_trace.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

// From the least that each widens the bound to the most.
constexpr std::array<std::string_view, 5> kAllowances{"truncate", "dequant16", "p16", "q16",
                                                      "exp=1e-4"};

bool depends_on_profile(const Failure& failure) {
  using enum Failure::Kind;
  return failure.kind == kOutput || failure.kind == kEviction || failure.kind == kQuantisation;
}

/// `declared` without the items that tighten the bound, and then with every choice of the
/// allowances that it lacks. Narrowest first, and the last has them all.
std::vector<std::string> candidates(const std::string& declared) {
  std::vector<std::string> kept = split(declared, ",");
  std::erase_if(kept, [](const std::string& item) {
    return item == "strict" || item.starts_with("depth=") || item.starts_with("rescales=");
  });
  const auto key = [](std::string_view item) { return item.substr(0, item.find('=')); };
  std::vector<std::vector<std::string>> choices{kept};
  for (const std::string_view allowance : kAllowances) {
    if (std::ranges::count(kept, key(allowance), key) > 0) continue;
    for (std::size_t i = 0, count = choices.size(); i < count; ++i) {
      std::vector<std::string> wider = choices[i];
      wider.emplace_back(allowance);
      choices.push_back(std::move(wider));
    }
  }
  std::vector<std::string> profiles;
  profiles.reserve(choices.size());
  for (const auto& items : choices) {
    profiles.push_back(items.empty() ? "strict" : fmt::format("{}", fmt::join(items, ",")));
  }
  return profiles;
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
  const std::vector<std::string> profiles = candidates(subject.info().profile);
  Trial trial(subject);
  const auto passes = [&](const std::string& profile, const Case& test) {
    return run_case(trial.under(profile), test).verdict == Verdict::kPass;
  };
  const auto is_hopeless = [&](const Counterexample& found) {
    return !depends_on_profile(found.failure) ||
           run_case(trial.under(profiles.back()), found.test).failure.has_value();
  };
  if (is_hopeless(example)) return std::nullopt;
  // A whole check is costly, so a profile must first pass the cases that the others have failed.
  std::vector<Case> failed{example.test};
  for (const std::string& profile : profiles) {
    if (!std::ranges::all_of(failed, [&](const Case& test) { return passes(profile, test); }))
      continue;
    if (!request) return profile;
    const CheckResult result = check(
        trial.under(profile), {request->cases, request->seed, request->tier, false},
        [&](std::string_view, Index done, Index all) { progress("trying " + profile, done, all); });
    if (result.verdict == Verdict::kPass) return profile;
    if (!result.counterexample || is_hopeless(*result.counterexample)) break;
    failed.push_back(result.counterexample->test);
  }
  return std::nullopt;
}

std::optional<std::string> looser_profile(Trace trace, const Failure& failure) {
  const std::vector<std::string> profiles = candidates(trace.profile);
  const auto verdict = [&](const std::string& profile) {
    trace.profile = profile;
    return judge_trace(trace).verdict;
  };
  if (!depends_on_profile(failure) || verdict(profiles.back()) == Verdict::kFail)
    return std::nullopt;
  for (const std::string& profile : profiles) {
    if (verdict(profile) == Verdict::kPass) return profile;
  }
  return std::nullopt;
}

}  // namespace scissorhands
