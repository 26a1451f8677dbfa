#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "oracle/judge/bounds/rounding.hpp"
#include "oracle/judge/head_judge.hpp"
#include "proptests/support/runs.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

using Positions = std::vector<Index>;

std::span<const double> row_of(const Matrix& rows, Index row) {
  return {rows.row(row).data(), static_cast<std::size_t>(rows.cols())};
}

RC_GTEST_PROP(HeadJudge, WithNoAllowanceAdmitsTheReferencesChoiceAndNoOther, ()) {
  const HeadRun run = draw_run();
  // V is zero, so that the outputs are exact and only the evictions are at stake.
  const Matrix zeros = Matrix::Zero(1, run.dim());
  const CacheSetup setup{
      .heads = {run.group(), 1, run.dim()}, .attention = {run.scale}, .options = run.options};
  HeadJudge judge(setup, {.nearest_roundoff = 0}, FloatType::kF32);
  HeadCache cache(run.options, run.dim(), {run.scale});
  for (Index t = 0; t < run.steps(); ++t) {
    Positions before = cache.positions();
    before.push_back(t);
    Matrix out(1, run.q.cols());
    cache.feed(run.q.row(t), run.k.row(t), zeros, out);
    RC_ASSERT(
        !judge.judge_step({row_of(run.q, t), row_of(out, 0), row_of(run.k, t), row_of(zeros, 0)}));
    Positions dropped;
    std::ranges::set_difference(before, cache.positions(), std::back_inserter(dropped));
    for (const Index spared : dropped) {
      for (Index slot = 0; slot < cache.held(); ++slot) {
        Positions other = cache.positions();
        other[slot] = spared;
        RC_ASSERT(judge.evictions().judge(other).failure.has_value());
      }
    }
    RC_ASSERT(!judge.judge_held(cache.positions()));
  }
  RC_ASSERT(judge.tally().undetermined == 0);
}

TEST(HeadJudge, ChecksTheStructureOfWhatIsHeld) {
  const std::vector<double> one{1};
  HeadJudge judge({.options = {.budget = 3, .recent = 1, .drop = 1, .sink = 1}}, {},
                  FloatType::kF16);
  for (int step = 0; step < 4; ++step) ASSERT_FALSE(judge.judge_step({one, one, one, one}));
  const auto complaint = [&](const Positions& held) {
    return judge.evictions().judge(held).failure.value_or(Failure{}).message;
  };
  EXPECT_EQ(complaint({3, 0, 1}), "");
  EXPECT_TRUE(contains(complaint({0, 1, 2, 3}), "holds 4 tokens, not 3"));
  EXPECT_TRUE(contains(complaint({0, 3, 3}), "position 3 twice"));
  EXPECT_TRUE(contains(complaint({0, 3, 4}), "never fed"));
  EXPECT_TRUE(contains(complaint({1, 2, 3}), "sink=1 protects"));
  EXPECT_TRUE(contains(complaint({0, 1, 2}), "recent=1 protects"));
}

/// Every element of the query is `q`.
AttentionBound bound_of(const Matrix& keys, const Matrix& values, const Profile& profile,
                        double q = 1, double scale = 1) {
  const Positions positions = consecutive(0, keys.rows());
  const Matrix key_sizes = keys.cwiseAbs();
  const Matrix value_sizes = values.cwiseAbs();
  const JudgedTokens held{{keys, positions}, key_sizes, values, value_sizes};
  const Arithmetic arithmetic{profile, FloatType::kF16};
  return AttentionBounds(held, arithmetic)
      .of({scale}, RowVector::Constant(keys.cols(), q), positions.back());
}

TEST(OutputBound, HasTheValueThatItsFormulaGivesByHand) {
  // Two tokens with logit 0 and values 0 and 2, so o = 1, S = 1, n = R = 2 and λ = (16 + 20 ln 2)u.
  const double lambda = 16 + 20 * std::log(2.0);
  const double units = (8 + lambda) + (2 * 2 + 5 * 2 + 8 + lambda);
  const AttentionBound bound = bound_of(Matrix::Zero(2, 1), Matrix{{0}, {2}}, {});
  EXPECT_EQ(bound.output[0], 1);
  EXPECT_NEAR(bound.error[0] * 0x1p24, units, 0.01);
  EXPECT_NEAR((bound.highest[0] - 0.5) * 0x1p25, 2 * (8 + lambda) + (2 + 2 + 1 + 8 + lambda), 0.01);
  EXPECT_NEAR(
      bound_of(Matrix::Zero(2, 1), Matrix{{0}, {2}}, {.p16 = true}).error[0] - bound.error[0],
      0x1p-11, 1e-6);
}

TEST(OutputBound, IsFarTighterForADeclaredDepth) {
  const Matrix keys = Matrix::Zero(2048, 1);
  const Matrix values = Matrix::Ones(2048, 1);
  EXPECT_GT(bound_of(keys, values, {}).error[0], 8e-4);
  EXPECT_LT(bound_of(keys, values, Profile::parse("strict, depth=11, rescales=0", "")).error[0],
            1.3e-5);
}

TEST(OutputBound, StaysFiniteWhenTheLogitsAreHopeless) {
  const AttentionBound bound = bound_of(Matrix{{1e30}, {1e30}}, Matrix{{0}, {2}}, {});
  EXPECT_TRUE(std::isfinite(bound.error[0]));
  EXPECT_THROW(bound_of(Matrix{{1e38}}, Matrix{{1}}, {}), Unsupported);
  EXPECT_THROW(bound_of(Matrix::Zero(2, 1), Matrix{{5e37}, {1}}, {}), Unsupported);
}

TEST(OutputBound, DoesNotJudgeADotProductThatOverflowsBeforeItIsScaled) {
  const auto bound = [](double q) { return bound_of(Matrix{{0x1p64}}, Matrix{{1}}, {}, q, 0.125); };
  EXPECT_EQ(bound(0x1p61).output[0], 1);
  EXPECT_THROW(bound(0x1p64), Unsupported);
}

TEST(OutputBound, DoesNotJudgeAScaleThatFloat32CannotApply) {
  const auto bound = [](double q, double scale) {
    return bound_of(Matrix{{0}}, Matrix{{1}}, {}, q, scale);
  };
  for (const double scale : {0.0, 0x1p-126, -0x1p125}) EXPECT_EQ(bound(1, scale).output[0], 1);
  EXPECT_THROW(bound(0, 1e39), Unsupported);
  EXPECT_THROW(bound(1, 1e-44), Unsupported);
  EXPECT_THROW(bound(0x1p64, 0x1p64), Unsupported);
}

TEST(OutputBound, AcceptsBothNeighboursOnlyNearATieAndNeverNan) {
  const double tie = 1 + 0x1p-11;
  EXPECT_TRUE(is_within(1, tie + 1e-7, 2e-7, FloatType::kF16));
  EXPECT_FALSE(is_within(1, tie + 3e-7, 2e-7, FloatType::kF16));
  EXPECT_NEAR(allowance_used(1, tie + 1e-7, 2e-7, FloatType::kF16), 0.5, 1e-6);
  EXPECT_FALSE(is_within(std::nan(""), 0, 1e300, FloatType::kF32));
}

TEST(Profile, NamesWhatItDoesNotKnow) {
  EXPECT_TRUE(refuses([] { Profile::parse("p16,loose", "here"); }, "here: 'loose'"));
  EXPECT_TRUE(refuses([] { Profile::parse("exp=1", "here"); }, "exp must be"));
}

}  // namespace
}  // namespace scissorhands
