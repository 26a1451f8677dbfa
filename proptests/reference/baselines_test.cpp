// The baseline policies, against a cache that is worked out afresh from the whole history.
#include <rapidcheck.h>

#include <algorithm>
#include <map>

#include "oracle/contract/requests.hpp"
#include "proptests/support/runs.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/random.hpp"
#include "reference/cache/footprint.hpp"
#include "reference/transformer/attention.hpp"

namespace scissorhands {
namespace {

using Weights = std::map<Index, double>;  // by position

Weights softmax_over(const HeadRun& run, Index step, Index head,
                     const std::vector<Index>& positions) {
  Weights alpha;
  double sum = 0;
  for (const Index p : positions) {
    sum += alpha[p] = std::exp(
        run.scale * run.q.row(step - 1).segment(head * run.dim(), run.dim()).dot(run.k.row(p)));
  }
  for (auto& [position, weight] : alpha) weight /= sum;
  return alpha;
}

Weights group_mean(const HeadRun& run, Index step, const std::vector<Index>& positions) {
  Weights mean;
  for (Index head = 0; head < run.group(); ++head) {
    for (const auto& [p, weight] : softmax_over(run, step, head, positions)) {
      mean[p] += weight / static_cast<double>(run.group());
    }
  }
  return mean;
}

/// Removes the position of least weight, but for the `spared` newest.
void remove_least(std::vector<Index>& positions, const Weights& weights, Index spared = 0) {
  positions.erase(
      std::min_element(positions.begin(), positions.end() - spared,
                       [&](Index a, Index b) { return weights.at(a) < weights.at(b); }));
}

Matrix by_definition(const HeadRun& run) {
  const auto& [policy, budget] = std::tie(run.options.policy, run.options.budget);
  Matrix out = Matrix::Zero(run.steps(), run.q.cols());
  std::vector<Index> held;
  Weights sums;
  for (Index step = 1; step <= run.steps(); ++step) {
    held.push_back(step - 1);
    const Weights mean = group_mean(run, step, held);
    for (const auto& [position, weight] : mean) sums[position] += weight;
    std::vector<Index> attended = held;
    while (policy == "top" && std::ssize(attended) > budget) remove_least(attended, mean);
    for (Index head = 0; head < run.group(); ++head) {
      for (const auto& [position, weight] : softmax_over(run, step, head, attended)) {
        out.row(step - 1).segment(head * run.dim(), run.dim()) += weight * run.v.row(position);
      }
    }
    if (std::ssize(held) <= budget) continue;
    if (policy == "streaming") std::erase(held, step - 1 - (budget - run.options.sink));
    if (policy == "h2o") remove_least(held, sums, budget / 2);
    if (policy == "tova") remove_least(held, mean);
  }
  return out;
}

HeadRun gaussian_run(const std::string& policy, Index budget, Index group, std::uint64_t seed) {
  Random random{seed};
  const auto draw = [&](Index columns) {
    return Matrix::NullaryExpr(90, columns, [&] { return random.normal(); }).eval();
  };
  const CacheRequest request{
      .policy = policy, .budget = Budget::of_tokens(budget), .sink = budget / 3};
  return {request.resolve(90, 1)[0], 0.7, draw(4 * group), draw(4), draw(4)};
}

TEST(Baselines, FollowTheirDefinitions) {
  EXPECT_TRUE(rc::check([] {
    const HeadRun run =
        gaussian_run(*rc::gen::element<std::string>("streaming", "h2o", "tova", "top"),
                     *rc::gen::inRange<Index>(1, 80), *rc::gen::inRange<Index>(1, 4),
                     *rc::gen::arbitrary<std::uint64_t>());
    HeadCache cache(run.options, run.dim(), {run.scale});
    Matrix out(run.steps(), run.q.cols());
    cache.feed(run.q, run.k, run.v, out);
    RC_ASSERT((out - by_definition(run)).cwiseAbs().maxCoeff() < 1e-12);
    RC_ASSERT(cache.held() == (run.options.policy == "top" ? run.steps() : run.options.budget));
  }));
}

std::vector<Index> survivors(const CacheRequest& request, Index head = 0) {
  const ModelConfig config{.layers = 1, .heads = {2, 2, 1}};
  ReferenceAttention attention(config, request, 40);
  const Matrix zero = Matrix::Zero(40, 2);
  attention.attend(0, zero, zero, zero);
  return attention.cache(0, head).positions();
}

TEST(Baselines, DropTheOldestOfEqualTokens) {
  using Positions = std::vector<Index>;
  EXPECT_EQ(survivors({"tova", Budget::of_tokens(3)}), (Positions{37, 38, 39}));
  EXPECT_EQ(survivors({"streaming", Budget::of_tokens(6)}), (Positions{0, 1, 2, 3, 38, 39}));
  EXPECT_EQ(survivors({"h2o", Budget::of_tokens(4)}), (Positions{0, 1, 38, 39}));
}

TEST(Baselines, RandomSparesTheNewestAndFollowsItsSeedInEachHeadApart) {
  CacheRequest request{.policy = "random", .budget = Budget::of_tokens(16), .recent = 2};
  const std::vector<Index> first = survivors(request);
  EXPECT_EQ(std::vector(first.end() - 2, first.end()), (std::vector<Index>{38, 39}));
  EXPECT_EQ(survivors(request), first);
  EXPECT_NE(survivors(request, 1), first);
  request.seed = 1;
  EXPECT_NE(survivors(request), first);
}

TEST(Baselines, NeedOnlyWhatTheyProtectAndReportTheirRealBytes) {
  EXPECT_TRUE(refuses([] { survivors({"streaming", Budget::of_tokens(3)}); }, "below the 4"));
  const auto bytes = [](const char* policy) {
    return cache_bytes({.policy = policy, .budget = Budget::of_tokens(9), .kv = KvFormat::kF16},
                       {.layers = 1, .heads = {1, 1, 8}}, 100);
  };
  EXPECT_EQ(bytes("tova"), 10 * (32 + 4));
  EXPECT_EQ(bytes("h2o"), 10 * (32 + 8));
  EXPECT_EQ(bytes("top"), bytes("full"));
}

TEST(Presets, ChangeOnlyScissorhandsAndADropMayBeAShare) {
  CacheRequest request{.budget = Budget::of_tokens(200)};
  set_option(request, "drop", "10%", "");
  set_option(request, "layer-budget", "ramp", "");
  EXPECT_EQ(request.resolve(1000, 2)[0].drop, 10);
  EXPECT_EQ(request.resolve(1000, 2)[1].drop, 30);
  for (const char* policy : {"scissorhands", "h2o"}) {
    CacheRequest plain{.policy = policy};
    apply_preset("paper", plain);
    EXPECT_TRUE(describe_changes(plain).empty());
    apply_preset("tuned", plain);
    EXPECT_EQ(describe_changes(plain).empty(), plain.policy == "h2o");
  }
}

}  // namespace
}  // namespace scissorhands
