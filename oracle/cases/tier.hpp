// The two sizes of generated cases.
#pragma once

#include <array>
#include <string_view>

#include "reference/base/types.hpp"

namespace scissorhands {

/// Most faults show in the small tier. The large one is for those that need hundreds of rows, rows
/// of 100,000 tokens, many ties in a long selection, or wide counters.
enum class Tier { kSmall, kLarge };
inline constexpr std::array<std::string_view, 2> kTierNames{"small", "large"};

constexpr Index default_cases(Tier tier) { return tier == Tier::kSmall ? 1000 : 30; }

/// A model to be like adds these many.
inline constexpr Index kCasesLikeModel = 40;

}  // namespace scissorhands
