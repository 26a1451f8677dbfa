#include "oracle/judge/eviction/rule.hpp"

#include <algorithm>

#include "oracle/judge/eviction/rules/rules.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

bool is_judged(std::string_view policy) {
  return std::ranges::count(kJudgedPolicies, policy, &JudgedPolicy::name) > 0;
}

std::unique_ptr<EvictionRule> make_rule(const CacheOptions& options, const Arithmetic& arithmetic) {
  if (!is_judged(options.policy))
    throw Unsupported("the policy " + options.policy + " is not judged");
  return std::ranges::find(kJudgedPolicies, options.policy, &JudgedPolicy::name)
      ->make_rule(options, arithmetic);
}

}  // namespace scissorhands
