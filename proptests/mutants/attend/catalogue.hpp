// Every faulty and every correct kernel that only attends. Each is the subject mutants.so#NAME.
#pragma once

#include "oracle/cases/tier.hpp"
#include "proptests/mutants/attend/parts.hpp"
#include "proptests/mutants/entries.hpp"

namespace scissorhands::toy::attend {

struct CorrectVariant {
  const char* name;
  const char* profile;
  void (*swap)(Parts&);
  /// True if its profile is one item, without which it fails.
  bool needs_profile = false;
};

/// A correct variant, its `base`, with a wrong part. It keeps the base's declaration and profile.
struct Fault {
  const char* name;
  const char* kind;
  const char* description;
  void (*swap)(Parts&);
  const char* base = "attend";
  Tier tier = Tier::kSmall;
};

using Faults = std::vector<Fault>;

const std::vector<CorrectVariant>& correct_variants();
/// All of the three lists below.
const Faults& faults();

Faults feature_faults();
Faults size_faults();
Faults arithmetic_faults();

// The limits of the variant attend-limits.
inline constexpr Index kLongestRow = 300;
inline constexpr Index kMostKvHeads = 2;
inline constexpr Index kMostQueries = 5;

}  // namespace scissorhands::toy::attend
