#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "oracle/cases/draw.hpp"
#include "proptests/reference/naive_cache.hpp"
#include "proptests/support/support.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

using Positions = std::vector<Index>;

/// Feeds the next `count` steps of the run.
Matrix feed(HeadCache& cache, const HeadRun& run, Index count) {
  const Index first = cache.steps();
  Matrix out(count, run.q.cols());
  cache.feed(run.q.middleRows(first, count), run.k.middleRows(first, count),
             run.v.middleRows(first, count), out);
  return out;
}

HeadCache cache_for(const HeadRun& run) { return {run.options, run.dim(), {run.scale}}; }
double distance(const Matrix& a, const Matrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

TEST(HeadCache, FollowsTheWorkedExample) {
  HeadRun run{.options = {.budget = 4, .window = 3, .recent = 1, .drop = 2},
              .q = Matrix::Ones(8, 1)};
  run.k = Eigen::VectorXd{{8, 1, 5, 1, 2, 6, 1, 3}}.array().log().matrix();
  run.v = Eigen::VectorXd::LinSpaced(8, 0, 7);
  HeadCache cache = cache_for(run);
  EXPECT_NEAR(feed(cache, run, 5)(4), 22.0 / 17, 1e-14);
  EXPECT_EQ(cache.positions(), (Positions{0, 2, 4}));
  EXPECT_NEAR(feed(cache, run, 2)(1), 54.0 / 22, 1e-14);
  EXPECT_EQ(cache.positions(), (Positions{0, 2, 6}));
  EXPECT_NEAR(feed(cache, run, 1)(0), 37.0 / 17, 1e-14);
  EXPECT_EQ(cache.positions(), (Positions{0, 2, 6, 7}));
}

TEST(HeadCache, NamesTheStepWhoseValueDoesNotFit) {
  const HeadRun run{{.budget = 10, .kv = KvFormat::kF16},
                    1,
                    Matrix::Ones(3, 1),
                    Matrix::Ones(3, 1),
                    Matrix{{1}, {2}, {7e4}}};
  HeadCache cache(run.options, 1, {}, "layer 4, head 2");
  EXPECT_TRUE(
      refuses([&] { feed(cache, run, 3); }, "layer 4, head 2, step 3: a value does not fit f16"));
}

RC_GTEST_PROP(HeadCache, AgreesWithANaiveCacheInFiftyDigits, ()) {
  const HeadRun run = draw_run();
  const NaiveResult naive = run_naively(run);
  HeadCache cache = cache_for(run);
  for (Index t = 0; t < run.steps(); ++t) {
    RC_ASSERT(distance(feed(cache, run, 1), naive.out.row(t)) < 1e-13);
    RC_ASSERT(cache.positions() == naive.held[t]);
  }
}

RC_GTEST_PROP(HeadCache, StaysWithinItsBudgetAndKeepsWhatIsProtected, ()) {
  const HeadRun run = draw_run();
  const CacheOptions& options = run.options;
  HeadCache cache = cache_for(run);
  for (Index t = 1; t <= run.steps(); ++t) {
    const Index before = cache.held();
    feed(cache, run, 1);
    RC_ASSERT(cache.held() <= options.budget);
    RC_ASSERT(cache.held() == before + 1 - (options.evicts_at(t) ? options.drop : 0));
    RC_ASSERT(options.evicts_at(t) == (options.next_eviction(t - 1) == t));
    for (Index position = 0; position < t; ++position) {
      const bool is_protected = position < options.sink || position >= t - options.recent;
      RC_ASSERT(!is_protected || std::ranges::binary_search(cache.positions(), position));
    }
  }
}

RC_GTEST_PROP(HeadCache, WithABudgetOfTheWholeSequenceIsTheFullCache, ()) {
  HeadRun run = draw_run();
  run.options.budget = run.steps() + draw::between(0, 2);
  HeadCache budgeted = cache_for(run);
  run.options.policy = "full";
  run.options.budget = 1;
  HeadCache full = cache_for(run);
  RC_ASSERT(distance(feed(budgeted, run, run.steps()), feed(full, run, run.steps())) == 0);
  RC_ASSERT(budgeted.held() == run.steps());
}

RC_GTEST_PROP(HeadCache, GivesTheSameInChunksAsStepByStep, ()) {
  HeadRun run = draw_run();
  run.options.kv = static_cast<KvFormat>(draw::between(0, 4));
  HeadCache chunked = cache_for(run);
  HeadCache stepped = cache_for(run);
  while (chunked.steps() < run.steps()) {
    const Matrix out = feed(chunked, run, draw::between(1, run.steps() - chunked.steps()));
    for (Index row = 0; row < out.rows(); ++row)
      RC_ASSERT(distance(feed(stepped, run, 1), out.row(row)) < 1e-13);
    RC_ASSERT(chunked.positions() == stepped.positions());
  }
}

// R1 of docs/theory.md: o − õ = Σ_dropped p_i (v_i − õ), and so ‖o − õ‖ ≤ 2δ·max‖v‖.
RC_GTEST_PROP(HeadCache, DiffersFromFullAttentionByExactlyTheDroppedMass, ()) {
  const HeadRun run = draw_run();
  HeadCache cache = cache_for(run);
  for (Index t = 1; t <= run.steps(); ++t) {
    Positions seen = cache.positions();
    seen.push_back(t - 1);
    const RowVector compressed = feed(cache, run, 1).leftCols(run.dim());
    Eigen::VectorXd p =
        (run.scale * run.k.topRows(t) * run.q.row(t - 1).head(run.dim()).transpose()).array().exp();
    p /= p.sum();
    const RowVector error = p.transpose() * run.v.topRows(t) - compressed;
    for (const Index position : seen) p[position] = 0;
    RC_ASSERT(distance(error, p.transpose() * (run.v.topRows(t).rowwise() - compressed)) < 1e-12);
    RC_ASSERT(error.norm() <= 2 * p.sum() * run.v.topRows(t).rowwise().norm().maxCoeff() + 1e-12);
  }
}

}  // namespace
}  // namespace scissorhands
