// R1, and the lemma on softmax that it rests on: true on random inputs, and exact on chosen ones.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "oracle/cases/draw.hpp"
#include "proptests/support/runs.hpp"
#include "proptests/support/support.hpp"
#include "reference/cache/head_cache.hpp"
#include "reference/theory/step_bound.hpp"
#include "reference/theory/weights.hpp"

namespace scissorhands {
namespace {

constexpr double kSlack = 1e-12;

RowVector row(std::initializer_list<double> elements) {
  return Eigen::Map<const RowVector>(elements.begin(), std::ssize(elements));
}

double total_variation(const Logits& a, const Logits& b) {
  return (softmax(a) - softmax(b)).abs().sum() / 2;
}

Kept draw_subset(Index tokens) {
  Kept kept;
  const Index percent = draw::between(0, 100);
  const Index certain = draw::between(0, tokens - 1);
  for (Index i = 0; i < tokens; ++i) {
    if (i == certain || draw::chance(percent)) kept.push_back(i);
  }
  return kept;
}

/// The output of a cache that holds the `kept` rows in `format`.
RowVector cached_output(const RowVector& query, Matrix keys, Matrix values, const Kept& kept,
                        KvFormat format) {
  for (const Index i : kept) {
    store(std::span(keys.row(i).data(), keys.cols()), format);
    store(std::span(values.row(i).data(), values.cols()), format);
  }
  return softmax_over(keys * query.transpose(), kept).matrix().transpose() * values;
}

struct Measured {
  StepBound bound;
  double error = 0;
};

Measured measure(const RowVector& query, const Matrix& keys, const Matrix& values, const Kept& kept,
                 KvFormat format) {
  Shadow shadow(keys.rows(), keys.cols(), {}, format);
  for (Index i = 0; i < keys.rows(); ++i) shadow.append(keys.row(i), values.row(i));
  const RowVector full = softmax(keys * query.transpose()).matrix().transpose() * values;
  return {shadow.bound(query, kept),
          (full - cached_output(query, keys, values, kept, format)).norm()};
}

RC_GTEST_PROP(Softmax, MovesByAtMostTanhOfAQuarterOfTheRange, ()) {
  Random random{draw::seed()};
  const Index n = draw::between(1, 12);
  const Logits logits = random_unit_rows(1, n, random).transpose() * draw::between(0, 20);
  const Logits shifts = random_unit_rows(1, n, random).transpose() * draw::between(0, 200) / 20;
  RC_ASSERT(total_variation(logits, logits + shifts) <=
            softmax_shift_bound(shifts.maxCoeff() - shifts.minCoeff()) + kSlack);
}

TEST(Softmax, MovesByExactlyThatWhenTwoScoresSwap) {
  for (const double range : {0.01, 1.0, 8.0}) {
    EXPECT_NEAR(total_variation(row({-range / 2, 0}).transpose(), row({range / 2, 0}).transpose()),
                softmax_shift_bound(range), 1e-15);
  }
}

RC_GTEST_PROP(R1, HoldsForAnyKeptSetAndFormat, ()) {
  Random random{draw::seed()};
  const Index n = draw::between(1, 20);
  const Index dim = draw::one_of({1, 2, 3, 16, 70});
  const Matrix keys = random_unit_rows(n, dim, random) * draw::between(0, 6);
  const Matrix values = random_unit_rows(n, dim, random).array() * 3 + draw::between(0, 2);
  const auto [bound, error] =
      measure(random_unit_rows(1, dim, random) * draw::between(0, 6), keys, values, draw_subset(n),
              static_cast<KvFormat>(draw::between(0, 4)));
  RC_ASSERT(error <= bound.total() + kSlack);
  RC_ASSERT(bound.by_values <= bound.by_diameter + kSlack);
  RC_ASSERT(bound.by_diameter <= bound.by_norm + kSlack);
}

RC_GTEST_PROP(R1, HoldsAtEveryStepOfARealCache, ()) {
  HeadRun run = draw_run();
  run.options.kv = draw::chance(50) ? KvFormat::kInt4 : KvFormat::kF64;
  HeadCache cache(run.options, run.dim(), {run.scale});
  Shadow shadow(run.steps(), run.dim(), {run.scale}, run.options.kv);
  Matrix out(1, run.q.cols());
  for (Index t = 0; t < run.steps(); ++t) {
    Kept attended = cache.positions();
    attended.push_back(t);
    cache.feed(run.q.middleRows(t, 1), run.k.middleRows(t, 1), run.v.middleRows(t, 1), out);
    shadow.append(run.k.row(t), run.v.row(t));
    const StepBound bound = shadow.bound(run.q.row(t).head(run.dim()), attended);
    RC_ASSERT((bound.full_output - out.leftCols(run.dim())).norm() <= bound.total() + kSlack);
  }
}

RC_GTEST_PROP(Diameter, FollowsASetAsItChanges, ()) {
  Random random{draw::seed()};
  const Matrix points = random_unit_rows(draw::between(1, 10), 3, random);
  Diameter diameter;
  for (int change = 0; change < 8; ++change) {
    const Kept set = draw_subset(points.rows());
    double largest = 0;
    for (const Index i : set) {
      for (const Index j : set) largest = std::max(largest, (points.row(i) - points.row(j)).norm());
    }
    RC_ASSERT(std::abs(diameter.update(points, set) - largest) < 1e-15);
  }
}

TEST(R1, IsExactInAllItsFormsWhenTheDroppedValuesOpposeTheKeptOnes) {
  const Matrix keys{{std::log(5.0)}, {std::log(2.0)}, {std::log(2.0)}, {0}};
  const auto [bound, error] =
      measure(row({1}), keys, Matrix{{3}, {-3}, {3}, {-3}}, {0, 2}, KvFormat::kF64);
  EXPECT_NEAR(bound.dropped_mass, 0.3, 1e-15);
  for (const double form : {error, bound.by_values, bound.by_diameter, bound.by_norm})
    EXPECT_NEAR(form, 2 * 0.3 * 3, 1e-15);
  EXPECT_EQ(bound.rounding, 0);
}

TEST(R1, IsExactWhenRoundedKeysSwapTwoScores) {
  // With a group from 0 to 15, int4 rounds to whole numbers: the logit goes from −0.2 to 0.2.
  const Matrix keys{{0, 15, 0.6, 0}, {0, 15, 0, 1}};
  const Matrix values{{0, 15, 15, 0}, {0, 15, 0, 0}};
  const auto [bound, error] = measure(row({0, 0, 1, 0.8}), keys, values, {0, 1}, KvFormat::kInt4);
  EXPECT_NEAR(error, 15 * std::tanh(0.1), 1e-14);
  EXPECT_NEAR(bound.total(), error, 1e-14);
}

TEST(R1, IsExactWhenTheValuesAllRoundOneWay) {
  const Matrix values{{0, 15, 2.25}, {0, 15, 7.125}};
  const auto [bound, error] =
      measure(row({0, 0, 0}), Matrix::Zero(2, 3), values, {0, 1}, KvFormat::kInt4);
  EXPECT_NEAR(error, (0.25 + 0.125) / 2, 1e-15);
  EXPECT_NEAR(bound.total(), error, 1e-15);
}

TEST(R1, HasItsDomainChecked) {
  Shadow shadow(2, 1, {}, KvFormat::kF16);
  EXPECT_TRUE(refuses([&] { shadow.append(row({1e6}), row({1})); }, "does not fit f16"));
  shadow.append(row({1}), row({1}));
  shadow.append(row({1}), row({1}));
  EXPECT_TRUE(refuses([&] { shadow.append(row({1}), row({1})); }, "takes 2 tokens"));
  EXPECT_TRUE(refuses([&] { shadow.bound(row({1, 2}), {0}); }, "query"));
  for (const Kept& kept : {Kept{}, Kept{1, 0}, Kept{0, 0}, Kept{2}, Kept{-1}})
    EXPECT_TRUE(refuses([&] { shadow.bound(row({1}), kept); }, "the kept set"));
  EXPECT_TRUE(refuses([] { softmax_shift_bound(-1); }, "cannot be negative"));
}

}  // namespace
}  // namespace scissorhands
