// What a subject does, and the policies that it may do it by. docs/eviction.md defines them.
#pragma once

#include <array>

#include "reference/cache/options.hpp"

namespace scissorhands {

enum class Role {
  kCache,        ///< it attends and evicts, step by step
  kAttention,    ///< it only attends
  kCompression,  ///< it chooses the tokens of a prompt that stay
  kSelection,    ///< it finds the highest scores of each row
};

inline constexpr std::string_view kDefaultPolicy = "scissorhands";
/// A whole cache under this one chooses as it likes. The reference has no such policy.
inline constexpr std::string_view kAnyPolicy = "any";
/// Every selection has this one.
inline constexpr std::string_view kTopK = "top-k";

inline constexpr auto kCachePolicies =
    std::to_array<std::string_view>({kDefaultPolicy, "h2o", "tova", "streaming", kAnyPolicy});
inline constexpr auto kPromptPolicies =
    std::to_array<std::string_view>({"snapkv", "adakv", "knorm", "keydiff"});

Role role_of(std::string_view policy, bool attends_only);
/// As in "the subject is a whole cache".
std::string_view description_of(Role role);
inline bool only_chooses(Role role) {
  return role == Role::kCompression || role == Role::kSelection;
}

/// True of a prompt policy that scores tokens by attention, and so has `observe` and `pool`.
inline bool observes_attention(std::string_view policy) {
  return policy == "snapkv" || policy == "adakv";
}

/// True of a whole cache's policy whose scores are attention weights, or sums of them.
inline bool ranks_by_weights(std::string_view policy) {
  return policy == "h2o" || policy == "tova";
}

/// Whether a whole cache under `policy` has any use for the cache option of this name.
bool reads_option(std::string_view policy, std::string_view option);
/// Gives fixed values to the options that the policy does not read. A subject is told these.
void fit_to_policy(CacheOptions& options);
/// The most tokens that one call may feed to a sequence which has taken `steps`.
Index longest_feed(const CacheOptions& options, Index steps);

}  // namespace scissorhands
