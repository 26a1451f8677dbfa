// The one test of an eviction, for every rule: whether some scores within their intervals would
// lead to it. The tokens with the lowest scores go.
#pragma once

#include <cmath>
#include <span>
#include <string>

#include "reference/base/types.hpp"

namespace scissorhands {

/// It holds the token's score, whatever correct arithmetic made it.
struct ScoreInterval {
  double low = 0;
  double high = 0;
};

/// Which of two tokens with equal scores goes first.
enum class TieOrder { kFree, kOldestGoes, kNewestGoes };

/// An unprotected token at an eviction.
struct Candidate {
  Index slot = 0;
  Index position = 0;
  ScoreInterval score;
  bool dropped = false;
};

struct Admissibility {
  bool admissible = true;
  bool determined = true;  ///< no other choice is admissible
  /// If it is not admissible: a dropped token that cannot have gone before a kept one.
  Candidate wrongly_dropped, wrongly_kept;
};

Admissibility test_admissibility(std::span<const Candidate> candidates, TieOrder ties);

/// As in "dropped position 3 (attention 0.5 to 0.6) but kept position 1 (0.1 to 0.2)". An allowance
/// for underflow may reach below the least that a score can be, and that part is not shown.
std::string describe_choice(const Candidate& dropped, const Candidate& kept,
                            std::string_view score_name, double least_score = -INFINITY);

}  // namespace scissorhands
