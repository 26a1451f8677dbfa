// What each file of this folder offers, and the list of them.
#pragma once

#include "reference/cache/policy.hpp"

namespace scissorhands {

PolicyKind scissorhands_policy();
PolicyKind full_policy();
PolicyKind streaming_policy();
PolicyKind h2o_policy();
PolicyKind tova_policy();
PolicyKind random_policy();
PolicyKind top_policy();
PolicyKind snapkv_policy();
PolicyKind pyramidkv_policy();
PolicyKind adakv_policy();
PolicyKind knorm_policy();
PolicyKind keydiff_policy();

/// In the order in which the help shows them.
inline constexpr std::array kPolicyKinds{scissorhands_policy, full_policy,   streaming_policy,
                                         h2o_policy,          tova_policy,   random_policy,
                                         top_policy,          snapkv_policy, pyramidkv_policy,
                                         adakv_policy,        knorm_policy,  keydiff_policy};

}  // namespace scissorhands
