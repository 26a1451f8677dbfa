#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <bit>
#include <set>

#include "oracle/cases/draw.hpp"
#include "oracle/judge/eviction/admissibility.hpp"
#include "oracle/judge/eviction/rule.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {
namespace {

/// Adds each choice of `drop` tokens that these scores allow, as a mask over the tokens.
void add_choices(const std::vector<double>& scores, Index drop, TieOrder ties,
                 std::set<unsigned>& choices) {
  std::vector<Index> order = consecutive(0, std::ssize(scores));
  const auto in_line = [&](Index a, Index b) {
    if (scores[a] != scores[b] || ties == TieOrder::kFree) return scores[a] < scores[b];
    return ties == TieOrder::kOldestGoes ? a < b : a > b;
  };
  do {
    if (!std::ranges::is_sorted(order, in_line)) continue;
    unsigned choice = 0;
    for (Index i = 0; i < drop; ++i) choice |= 1U << order[i];
    choices.insert(choice);
  } while (std::ranges::next_permutation(order).found);
}

/// Every choice that some whole scores within the intervals lead to.
std::set<unsigned> brute_force(const std::vector<Candidate>& candidates, Index drop,
                               TieOrder ties) {
  std::set<unsigned> choices;
  std::vector<double> scores =
      map_each(candidates, [](const Candidate& token) { return token.score.low; });
  for (std::size_t digit = 0; digit < scores.size();) {
    add_choices(scores, drop, ties, choices);
    for (digit = 0; digit < scores.size() && ++scores[digit] > candidates[digit].score.high;
         ++digit)
      scores[digit] = candidates[digit].score.low;
  }
  return choices;
}

RC_GTEST_PROP(Admissibility, AgreesWithBruteForce, ()) {
  const Index size = draw::between(1, 6);
  const Index drop = draw::between(1, size);
  const auto ties =
      draw::element<TieOrder>({TieOrder::kFree, TieOrder::kOldestGoes, TieOrder::kNewestGoes});
  std::vector<Candidate> candidates;
  for (Index slot = 0; slot < size; ++slot) {
    const auto low = static_cast<double>(draw::between(-2, 1));
    candidates.push_back({slot,
                          2 * slot + draw::between(0, 1),
                          {low, low + static_cast<double>(draw::one_of({0, 0, 1, 2}))}});
  }
  const std::set<unsigned> possible = brute_force(candidates, drop, ties);
  for (unsigned choice = 0; choice < 1U << size; ++choice) {
    if (std::popcount(choice) != drop) continue;
    for (Index i = 0; i < size; ++i) candidates[i].dropped = (choice >> i & 1) != 0;
    const Admissibility found = test_admissibility(candidates, ties);
    RC_ASSERT(found.admissible == possible.contains(choice));
    RC_ASSERT(found.determined == (found.admissible && possible.size() == 1));
  }
}

/// Of the first token after three steps, in which it is surely low, on the threshold, and high.
ScoreInterval score_of_first(CountRule count) {
  const auto rule = make_rule({.budget = 2, .recent = 0, .count = count});
  rule->observe(1, std::vector{0.5}, std::vector{0.6});
  rule->observe(2, std::vector{0.4, 0.4}, std::vector{0.6, 0.6});
  rule->observe(3, std::vector{0.9, 0.0, 0.0}, std::vector{1.0, 0.1, 0.1});
  return rule->score(0, 0, 3);
}

TEST(ScissorhandsRule, ScoresATokenFromItsCertainToItsPossibleMarks) {
  for (const auto& [count, low, high] : {std::tuple(CountRule::kLow, -2.0, -1.0),
                                         {CountRule::kHigh, 1.0, 2.0},
                                         {CountRule::kRate, -2.0 / 3, -1.0 / 3}}) {
    EXPECT_EQ(score_of_first(count).low, low);
    EXPECT_EQ(score_of_first(count).high, high);
  }
}

TEST(EvictionRule, APolicyWithoutOneIsNotJudged) {
  EXPECT_TRUE(is_judged("scissorhands"));
  EXPECT_THROW(make_rule({.policy = "random"}), Unsupported);
}

}  // namespace
}  // namespace scissorhands
