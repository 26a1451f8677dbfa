#include "oracle/contract/roles.hpp"

#include <algorithm>

namespace scissorhands {

Role role_of(std::string_view policy, bool attends_only) {
  if (attends_only) return Role::kAttention;
  if (policy == kTopK) return Role::kSelection;
  return std::ranges::count(kPromptPolicies, policy) > 0 ? Role::kCompression : Role::kCache;
}

std::string_view description_of(Role role) {
  constexpr std::array kDescriptions{"a whole cache", "a kernel that only attends",
                                     "a compression of prompts", "a selection"};
  return kDescriptions[static_cast<std::size_t>(role)];
}

bool reads_option(std::string_view policy, std::string_view option) {
  return policy == kDefaultPolicy || option == "budget" || option == "kv" ||
         (policy == "streaming" && option == "sink");
}

void fit_to_policy(CacheOptions& options) {
  if (options.policy == kDefaultPolicy) return;
  options = {
      .policy = options.policy,
      .budget = options.budget,
      .recent = options.policy == "h2o" ? options.budget / 2 : 0,
      .sink = reads_option(options.policy, "sink") ? std::min(options.sink, options.budget) : 0,
      .kv = options.kv};
}

Index longest_feed(const CacheOptions& options, Index steps) {
  if (options.policy == kAnyPolicy) return std::max<Index>(1, options.budget - steps);
  return options.next_eviction(steps) - steps;
}

}  // namespace scissorhands
