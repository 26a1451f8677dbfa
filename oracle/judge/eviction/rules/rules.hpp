// What each file of this folder offers, and the list of the policies that are judged.
#pragma once

#include <array>

#include "oracle/judge/eviction/rule.hpp"

namespace scissorhands {

std::unique_ptr<EvictionRule> scissorhands_rule(const CacheOptions& options);

struct JudgedPolicy {
  std::string_view name;  ///< as the reference has it
  std::unique_ptr<EvictionRule> (*make_rule)(const CacheOptions& options);
};
inline constexpr std::array kJudgedPolicies{JudgedPolicy{"scissorhands", scissorhands_rule}};

}  // namespace scissorhands
