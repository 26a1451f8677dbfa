#include "oracle/judge/eviction/admissibility.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace scissorhands {
namespace {

/// Which end of each interval is taken as the score. In the choice's favour, a dropped token has
/// its low end and a kept token its high end.
enum class Doubt { kFavoursTheChoice, kOpposesTheChoice };

/// The dropped token that is last in line to go, and the kept one that is first.
struct Boundary {
  const Candidate* dropped = nullptr;
  const Candidate* kept = nullptr;
  bool in_order = true;
};

Boundary find_boundary(std::span<const Candidate> candidates, TieOrder ties, Doubt doubt) {
  const auto place_in_line = [&](const Candidate& token) {
    const bool towards_going = token.dropped == (doubt == Doubt::kFavoursTheChoice);
    // A tie that is free is one more doubt, and is settled the same way as the others.
    const Index among_equals = ties == TieOrder::kFree         ? Index{!towards_going}
                               : ties == TieOrder::kOldestGoes ? token.position
                                                               : -token.position;
    return std::pair(towards_going ? token.score.low : token.score.high, among_equals);
  };
  const auto goes_before = [&](const Candidate& a, const Candidate& b) {
    return place_in_line(a) < place_in_line(b);
  };
  Boundary boundary;
  for (const Candidate& token : candidates) {
    if (token.dropped) {
      if (boundary.dropped == nullptr || goes_before(*boundary.dropped, token))
        boundary.dropped = &token;
    } else if (boundary.kept == nullptr || goes_before(token, *boundary.kept)) {
      boundary.kept = &token;
    }
  }
  boundary.in_order = boundary.dropped == nullptr || boundary.kept == nullptr ||
                      goes_before(*boundary.dropped, *boundary.kept);
  return boundary;
}

}  // namespace

Admissibility test_admissibility(std::span<const Candidate> candidates, TieOrder ties) {
  const Boundary best = find_boundary(candidates, ties, Doubt::kFavoursTheChoice);
  if (!best.in_order) return {false, false, *best.dropped, *best.kept};
  return {.determined = find_boundary(candidates, ties, Doubt::kOpposesTheChoice).in_order};
}

std::string describe_choice(const Candidate& dropped, const Candidate& kept,
                            std::string_view score_name, double least_score) {
  const auto text_of = [&](const ScoreInterval& score) {
    if (score.low == 0 && score.high == 0) return std::string("0");
    return fmt::format("{:.7g} to {:.7g}", std::max(score.low, least_score), score.high);
  };
  return fmt::format("dropped position {} ({} {}) but kept position {} ({})", dropped.position,
                     score_name, text_of(dropped.score), kept.position, text_of(kept.score));
}

}  // namespace scissorhands
