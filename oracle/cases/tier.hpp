// The two sizes of generated cases.
#pragma once

#include <array>
#include <string_view>

#include "reference/base/types.hpp"

namespace scissorhands {

/// Most faults show in small cases. The large tier is for those that cannot shrink: many ties in
/// a long selection, offsets past 2^31, long sums and wide counters.
enum class Tier { kSmall, kLarge };
inline constexpr std::array<std::string_view, 2> kTierNames{"small", "large"};

/// In the small tier, the 100th case has long rows, and so has each 250th after it.
inline constexpr Index kLongRowsEvery = 250;
inline constexpr Index kFirstLongRows = 99;

constexpr Index default_cases(Tier tier) { return tier == Tier::kSmall ? 1000 : 10; }

}  // namespace scissorhands
