// The judges of other policies, against brute force and against values worked out by hand.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <bit>
#include <set>

#include "oracle/cases/draw.hpp"
#include "oracle/judge/choices/choice_judge.hpp"
#include "oracle/judge/choices/prompt_scores.hpp"
#include "oracle/judge/choices/shared_budget.hpp"
#include "oracle/judge/eviction/eviction_judge.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {
namespace {

/// Ada-KV as it is defined, on tokens in order from the best. A token's head is its number over
/// `per_head`. Returns a mask of those that stay.
unsigned share_budget(const std::vector<Index>& best_first, Index per_head, Index safe,
                      Index total) {
  unsigned kept = 0;
  std::vector<Index> taken(best_first.size());
  for (const Index token : best_first) {
    if (taken[token / per_head]++ < safe) kept |= 1U << token;
  }
  for (const Index token : best_first) {
    if (std::popcount(kept) < total) kept |= 1U << token;
  }
  return kept;
}

/// Whether some scores within the intervals never rise along this order.
bool can_be_ranked(const std::vector<Index>& best_first, const std::vector<Candidate>& tokens) {
  double ceiling = INFINITY;
  return std::ranges::all_of(best_first, [&](Index token) {
    ceiling = std::min(ceiling, tokens[token].score.high);
    return ceiling >= tokens[token].score.low;
  });
}

RC_GTEST_PROP(SharedBudget, AgreesWithBruteForce, ()) {
  const Index heads = draw::between(1, 3);
  const Index per_head = draw::between(1, 6 / heads);
  const Index size = heads * per_head;
  const Index safe = draw::between(0, per_head);
  const Index total = draw::between(heads * safe, size);
  std::vector<Candidate> tokens;
  for (Index token = 0; token < size; ++token) {
    const auto low = static_cast<double>(draw::between(0, 5));
    tokens.push_back({token, token, {low, low + static_cast<double>(draw::one_of({0, 0, 1, 2}))}});
  }
  std::set<unsigned> possible;
  std::vector<Index> order = consecutive(0, size);
  do {
    if (can_be_ranked(order, tokens)) possible.insert(share_budget(order, per_head, safe, total));
  } while (std::ranges::next_permutation(order).found);

  for (unsigned kept = 0; kept < 1U << size; ++kept) {
    std::vector<std::vector<Candidate>> by_head(heads);
    for (Candidate token : tokens) {
      token.dropped = (kept >> token.slot & 1) == 0;
      by_head[token.slot / per_head].push_back(token);
    }
    const auto has_its_safe = [&](const auto& head) {
      return std::ranges::count(head, false, &Candidate::dropped) >= safe;
    };
    if (std::popcount(kept) != total || !std::ranges::all_of(by_head, has_its_safe)) continue;
    const Admissibility found = test_shared_budget(by_head, safe);
    RC_ASSERT(found.admissible == possible.contains(kept));
    RC_ASSERT(!found.admissible || found.determined == (possible.size() == 1));
  }
}

RC_GTEST_PROP(SelectionJudge, AgreesWithBruteForce, ()) {
  const Index length = draw::between(0, 4);
  SelectionCall call{draw::between(1, 3), 5, {static_cast<std::int32_t>(length)}};
  for (Index slot = 0; slot < length; ++slot)
    call.scores.push_back(static_cast<double>(draw::between(-1, 1)));
  std::set<std::multiset<Index>> possible;
  std::vector<Index> order = consecutive(0, length);
  do {
    if (!std::ranges::is_sorted(order, std::greater{}, [&](Index i) { return call.scores[i]; }))
      continue;
    std::vector<Index> best = order;
    best.resize(call.count, -1);
    possible.emplace(best.begin(), best.end());
  } while (std::ranges::next_permutation(order).found);

  // Every answer whose entries run from −2 to 4, wrong ones of every kind among them.
  for (Index code = 0; code < std::lround(std::pow(7, call.count)); ++code) {
    std::vector<Index> answer;
    for (Index rest = code; std::ssize(answer) < call.count; rest /= 7)
      answer.push_back(rest % 7 - 2);
    Tally tally;
    const bool passes = !judge_choice(call, {answer}, {.type = FloatType::kF32}, {}, tally);
    RC_ASSERT(passes == possible.contains({answer.begin(), answer.end()}));
    RC_ASSERT(!passes || (tally.undetermined == 0) == (possible.size() == 1));
  }
}

void expect_tight_around(const Intervals& scores, const std::vector<double>& exact) {
  ASSERT_EQ(scores.low.size(), std::ssize(exact));
  for (Index i = 0; i < scores.low.size(); ++i) {
    EXPECT_LE(scores.low[i], exact[i]) << i;
    EXPECT_GE(scores.high[i], exact[i]) << i;
    EXPECT_LT(scores.high[i] - scores.low[i], 2e-5) << i;
  }
}

TEST(PromptScores, EncloseThoseOfKeysTightly) {
  const Matrix keys{{3, 4}, {0, 2}, {0, 0}};
  expect_tight_around(knorm_scores(keys, {}), {-5, -2, 0});
  // The unit keys add up to (0.6, 1.8).
  const double length = std::hypot(0.6, 1.8);
  expect_tight_around(keydiff_scores(keys, {}), {-1.8 / length, -1.8 / length, 0});
  EXPECT_THROW(knorm_scores(Matrix{{0x1p63}}, {}), Unsupported);
}

TEST(PromptScores, EncloseThoseOfSnapKvTightly) {
  // The first head of the group weighs the keys as 1, 2, 4, 1 and 8. The second weighs them alike.
  const Matrix keys = Matrix{{1}, {2}, {4}, {1}, {8}}.array().log();
  const double first = (1.0 / 8 + 1.0 / 16) / 2;
  const double second = (1.0 / 4 + 1.0 / 5) / 2;
  expect_tight_around(
      snapkv_scores(Matrix{{1, 0}, {1, 0}}, keys, 3, {}, {.group = 2}),
      {(3 * first + 2 * second) / 6, (7 * first + 3 * second) / 6, (6 * first + 2 * second) / 6});
}

/// The message for a choice among five keys of lengths 1 to 5, which q = 0 attends to alike.
std::string refusal_of(const char* policy, const PromptSizes& sizes, const Chosen& kept) {
  const auto heads = std::ssize(kept);
  PromptCall call{sizes, std::vector<double>(5 * heads)};
  for (const double length : {1, 2, 3, 4, 5}) call.k.insert(call.k.end(), heads, length);
  Tally tally;
  const CacheSetup setup{.heads = {heads, heads, 1}, .options = {.policy = policy}};
  return judge_choice(call, kept, setup, {}, tally).value_or(Failure{.message = "passes"}).message;
}

TEST(PromptJudge, NamesEachWayToBeWrong) {
  EXPECT_EQ(refusal_of("knorm", {5, 2}, {{1, 0}}), "passes");
  EXPECT_TRUE(contains(refusal_of("knorm", {5, 2}, {{0, 2}}), "dropped position 1 (−‖k‖ -2.0"));
  EXPECT_TRUE(contains(refusal_of("knorm", {5, 2}, {{0, 0}}), "position 0 twice"));
  EXPECT_TRUE(contains(refusal_of("knorm", {5, 2}, {{0, 5}}), "the prompt does not have"));
  EXPECT_TRUE(contains(refusal_of("knorm", {5, 2}, {{0}, {0, 1, 2}}), "keeps 1 tokens, not 2"));
  EXPECT_TRUE(contains(refusal_of("snapkv", {5, 2, 1, 1}, {{0, 1}}), "observe=1 protects"));
  EXPECT_EQ(refusal_of("adakv", {5, 2, 1, 1}, {{4}, {0, 3, 4}}), "passes");
  EXPECT_TRUE(contains(refusal_of("adakv", {5, 2, 1, 1}, {{4}, {3, 4}}), "3 tokens in all"));
}

/// Whether a cache of three tokens may hold these after four steps of this attention.
EvictionJudge::Eviction after_four_steps(const char* policy, const std::vector<Index>& held) {
  EvictionJudge judge({.policy = policy, .budget = 3, .sink = 2});
  for (const std::vector<double>& attention :
       std::vector<std::vector<double>>{{1}, {0.9, 0.1}, {0.2, 0.2, 0.6}, {0.1, 0.3, 0.4, 0.2}}) {
    judge.append();
    judge.observe(attention, attention);
  }
  return judge.judge(held);
}

TEST(EvictionRules, EachAdmitsItsOwnChoiceAlone) {
  // The sums are 2.2, 0.6, 1.0 and 0.2, and h2o protects the last.
  for (const auto& [policy, victim] : {std::pair("h2o", 1), {"tova", 0}, {"streaming", 2}}) {
    for (Index dropped = 0; dropped < 4; ++dropped) {
      std::vector<Index> held{0, 1, 2, 3};
      std::erase(held, dropped);
      EXPECT_EQ(!after_four_steps(policy, held).failure, dropped == victim) << policy << dropped;
    }
  }
}

TEST(EvictionRules, AnyAdmitsEveryChoiceWithinTheBudgetAndCallsNoneDetermined) {
  for (const std::vector<Index>& held : {std::vector<Index>{}, {3}, {0, 1, 2}}) {
    EXPECT_FALSE(after_four_steps("any", held).failure);
    EXPECT_FALSE(after_four_steps("any", held).determined);
  }
  for (const std::vector<Index>& held : {std::vector<Index>{0, 1, 2, 3}, {4}, {1, 1}})
    EXPECT_TRUE(after_four_steps("any", held).failure);
}

}  // namespace
}  // namespace scissorhands
