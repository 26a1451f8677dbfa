// Compressing a prompt, against scores that are worked out from their definitions.
#include <rapidcheck.h>

#include <algorithm>
#include <limits>

#include "oracle/contract/requests.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/random.hpp"
#include "reference/cache/batch_cache.hpp"
#include "reference/cache/footprint.hpp"
#include "reference/transformer/attention.hpp"

namespace scissorhands {
namespace {

using Positions = std::vector<Index>;
using Scores = std::vector<double>;

constexpr double kProtected = std::numeric_limits<double>::infinity();
constexpr Index kKvHeads = 3;
constexpr Index kGroup = 2;
constexpr Index kDim = 4;

/// One layer's activations for a prompt and a few tokens after it.
struct Layer {
  Index prompt;
  Matrix q, k, v;

  Layer(Index prompt_tokens, std::uint64_t seed, double deviation = 1.5) : prompt(prompt_tokens) {
    Random random{seed};
    const auto draw = [&](Index heads) {
      return Matrix::NullaryExpr(prompt + 5, heads * kDim,
                                 [&] { return deviation * random.normal(); })
          .eval();
    };
    q = draw(kKvHeads * kGroup);
    k = draw(kKvHeads);
    v = draw(kKvHeads);
  }

  RowVector key(Index head, Index position) const {
    return k.row(position).segment(head * kDim, kDim);
  }

  /// A weight for every position, which is zero for those not in `seen`.
  Scores attention(Index query_head, Index query, const Positions& seen) const {
    Scores weights(k.rows());
    double sum = 0;
    for (const Index p : seen) {
      const double product =
          q.row(query).segment(query_head * kDim, kDim).dot(key(query_head / kGroup, p));
      sum += weights[p] = std::exp(product / std::sqrt(double{kDim}));
    }
    for (double& weight : weights) weight /= sum;
    return weights;
  }

  /// The causal attention of the queries from `first` to `end`, summed, and averaged over the
  /// group.
  Scores received(Index head, Index first, Index end) const {
    Scores sums(prompt);
    for (Index i = 0; i < (end - first) * kGroup; ++i) {
      const Index query = first + i / kGroup;
      const Scores weights =
          attention(head * kGroup + i % kGroup, query, consecutive(0, query + 1));
      for (Index p = 0; p < prompt; ++p) sums[p] += weights[p] / kGroup;
    }
    return sums;
  }
};

Scores snapkv_scores(const Layer& layer, Index head, const CacheRequest& request) {
  const Index candidates = layer.prompt - request.observe;
  const Scores votes = layer.received(head, candidates, layer.prompt);
  Scores scores(layer.prompt, kProtected);
  for (Index p = 0; p < candidates; ++p) {
    scores[p] = 0;
    for (Index near = 0; near < candidates; ++near) {
      if (2 * std::abs(near - p) < request.pool) scores[p] += votes[near];
    }
  }
  return scores;
}

Scores scissorhands_scores(const Layer& layer, Index head, const CacheRequest& request) {
  Scores scores(layer.prompt);
  for (Index step = std::max<Index>(1, layer.prompt - request.window + 1); step <= layer.prompt;
       ++step) {
    const Scores weights = layer.received(head, step - 1, step);
    for (Index p = 0; p < step; ++p)
      scores[p] -= weights[p] * static_cast<double>(step) < 1 - 1e-12 ? 1 : 0;
  }
  // Of equal counts the newest goes first.
  for (Index p = 0; p < layer.prompt; ++p) scores[p] -= 1e-6 * static_cast<double>(p);
  std::fill_n(scores.begin(), *request.sink, kProtected);
  std::fill_n(scores.rbegin(), request.recent, kProtected);
  return scores;
}

Scores scores_by_definition(const Layer& layer, Index head, const CacheRequest& request,
                            Index budget) {
  if (request.policy == "snapkv" || request.policy == "adakv")
    return snapkv_scores(layer, head, request);
  if (request.policy == "scissorhands") return scissorhands_scores(layer, head, request);
  if (request.policy == "tova") return layer.received(head, layer.prompt - 1, layer.prompt);
  Scores scores = layer.received(head, 0, layer.prompt);
  if (request.policy == "h2o") {
    std::fill_n(scores.rbegin(), budget / 2, kProtected);
    return scores;
  }
  RowVector centre = RowVector::Zero(kDim);
  for (Index p = 0; p < layer.prompt; ++p) centre += layer.key(head, p).normalized();
  for (Index p = 0; p < layer.prompt; ++p) {
    const RowVector key = layer.key(head, p);
    if (request.policy == "knorm") scores[p] = -key.norm();
    if (request.policy == "keydiff") scores[p] = -key.dot(centre) / key.norm() / centre.norm();
    if (request.policy == "streaming")
      scores[p] = p < *request.sink ? kProtected : static_cast<double>(p);
  }
  return scores;
}

/// Each head takes its `own` best, and the rest of the layer's budget goes to the best that are
/// left.
std::vector<Positions> kept_by_definition(const Layer& layer, const CacheRequest& request,
                                          Index budget) {
  const Index own = request.policy == "adakv" ? budget / 5 : budget;
  std::vector<std::tuple<double, Index, Index>> ranking;
  for (Index head = 0; head < kKvHeads; ++head) {
    const Scores scores = scores_by_definition(layer, head, request, budget);
    for (Index p = 0; p < layer.prompt; ++p) ranking.emplace_back(scores[p], p, head);
  }
  std::ranges::sort(ranking, std::greater{});
  std::vector<Positions> kept(kKvHeads);
  Index shared = (budget - own) * kKvHeads;
  for (const auto& [score, position, head] : ranking) {
    if (std::ssize(kept[head]) < own || shared-- > 0) kept[head].push_back(position);
  }
  for (Positions& positions : kept) std::ranges::sort(positions);
  return kept;
}

struct Outcome {
  std::vector<Positions> kept;  ///< of the prompt
  Matrix out;
};

/// Feeds the rows in two calls, which part at `cut`.
Outcome run(const Layer& layer, CacheRequest request, Index cut = 0) {
  request.prompt_tokens = layer.prompt;
  const Index rest = layer.q.rows() - cut;
  ReferenceAttention caches({.layers = 1, .heads = {kKvHeads * kGroup, kKvHeads, kDim}}, request,
                            layer.q.rows());
  Outcome outcome{.out = Matrix(layer.q.rows(), layer.q.cols())};
  outcome.out.topRows(cut) =
      caches.attend(0, layer.q.topRows(cut), layer.k.topRows(cut), layer.v.topRows(cut));
  outcome.out.bottomRows(rest) = caches.attend(0, layer.q.bottomRows(rest),
                                               layer.k.bottomRows(rest), layer.v.bottomRows(rest));
  for (const HeadCache& head : caches.heads(0)) {
    std::erase_if(outcome.kept.emplace_back(head.positions()),
                  [&](Index p) { return p >= layer.prompt; });
  }
  return outcome;
}

/// The prompt's queries see all of it, and later ones what was kept and all that followed.
double largest_error(const Layer& layer, const Outcome& outcome) {
  double largest = 0;
  for (Index i = 0; i < layer.q.rows() * kKvHeads * kGroup; ++i) {
    const Index query = i / (kKvHeads * kGroup);
    const Index query_head = i % (kKvHeads * kGroup);
    const Index head = query_head / kGroup;
    Positions seen = consecutive(0, query + 1);
    std::erase_if(seen, [&](Index p) {
      return query >= layer.prompt && p < layer.prompt &&
             std::ranges::count(outcome.kept[head], p) == 0;
    });
    const Scores weights = layer.attention(query_head, query, seen);
    RowVector error = outcome.out.row(query).segment(query_head * kDim, kDim);
    for (const Index p : seen) error -= weights[p] * layer.v.row(p).segment(head * kDim, kDim);
    largest = std::max(largest, error.norm());
  }
  return largest;
}

class PromptPolicy : public testing::TestWithParam<std::string> {};

TEST_P(PromptPolicy, KeepsWhatItsDefinitionSaysAndThenOnlyAppends) {
  EXPECT_TRUE(rc::check([] {
    const auto draw = [](Index least, Index end) {
      return *rc::gen::resize(100, rc::gen::inRange(least, end));
    };
    // Two keys always tie under keydiff. One prompt in 20 is longer than a run of the cache.
    const Layer layer(draw(0, 20) == 0 ? draw(65, 80) : draw(3, 24),
                      *rc::gen::arbitrary<std::uint64_t>());
    const Index budget = draw(1, layer.prompt);
    // A pool that covers all the candidates would leave ties for rounding to decide.
    const Index observe = draw(1, std::min<Index>(budget, 12) + 1);
    const CacheRequest request{
        .policy = GetParam(),
        .budget = Budget::of_tokens(budget),
        .window = draw(1, 100),
        .recent = budget / 3,
        .sink = budget / 4,
        .observe = observe,
        .pool = 2 * draw(0, std::min<Index>(4, (layer.prompt - observe + 1) / 2)) + 1};
    const Outcome outcome = run(layer, request, draw(0, layer.prompt + 5));
    RC_ASSERT(outcome.kept == kept_by_definition(layer, request, budget));
    RC_ASSERT(largest_error(layer, outcome) < 1e-12);
  }));
}

INSTANTIATE_TEST_SUITE_P(Each, PromptPolicy,
                         testing::Values("snapkv", "adakv", "knorm", "keydiff", "scissorhands",
                                         "h2o", "tova", "streaming"),
                         [](const auto& test) { return test.param; });

TEST(Prompts, OfEqualScoresTheNewestStay) {
  const Layer zeros(12, 0, 0);
  for (const char* policy : {"snapkv", "adakv", "knorm", "keydiff"}) {
    const CacheRequest request{
        .policy = policy, .budget = Budget::of_tokens(5), .observe = 2, .pool = 1};
    EXPECT_EQ(run(zeros, request).kept, std::vector(kKvHeads, consecutive(7, 5))) << policy;
  }
}

TEST(Prompts, AdaKvLeavesAFifthOfItsBudgetToAHeadThatLosesEveryContest) {
  Layer layer(60, 1, 0.1);
  // All the attention of head 0 goes to the one token that is protected.
  layer.q.row(59).head(kGroup * kDim).setConstant(5);
  layer.k.row(59).head(kDim).setConstant(5);
  const Outcome outcome =
      run(layer, {.policy = "adakv", .budget = Budget::of_tokens(24), .observe = 1});
  EXPECT_EQ(outcome.kept[0].size(), 4U);
  EXPECT_EQ(outcome.kept[1].size() + outcome.kept[2].size(), 3U * 24 - 4);
}

TEST(Prompts, RandomDrawsEachTokenApartAndSparesTheNewest) {
  const Layer layer(40, 2);
  std::vector<int> times_kept(40);
  constexpr int kSeeds = 200;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const CacheRequest request{
        .policy = "random", .budget = Budget::of_tokens(22), .recent = 4, .seed = seed};
    for (const Positions& kept : run(layer, request).kept) {
      for (const Index position : kept) ++times_kept[position];
    }
  }
  // Each of the 36 others stays with a chance of a half: 300 times of 600, give or take 12.
  for (Index p = 0; p < 40; ++p)
    EXPECT_NEAR(times_kept[p], p < 36 ? 300 : 600, p < 36 ? 60 : 0) << p;
}

TEST(Prompts, TopHidesOnlyTokensOfThePromptAndOnlyAfterIt) {
  const Layer layer(20, 3);
  Outcome outcome = run(layer, {.policy = "top", .budget = Budget::of_tokens(6)});
  const Matrix full = run(layer, full_cache_request()).out;
  EXPECT_EQ(outcome.out.topRows(20), full.topRows(20));
  // The last query of head 0 sees the prompt's six best, and the five tokens that followed.
  Positions seen = consecutive(0, 20);
  const Scores first = layer.attention(0, 24, consecutive(0, 25));
  const Scores second = layer.attention(1, 24, consecutive(0, 25));
  std::ranges::sort(seen, std::greater{}, [&](Index p) { return first[p] + second[p]; });
  seen.resize(6);
  std::ranges::copy(consecutive(20, 5), std::back_inserter(seen));
  const Scores weights = layer.attention(0, 24, seen);
  const RowVector expected =
      Eigen::Map<const RowVector>(weights.data(), 25) * layer.v.leftCols(kDim);
  EXPECT_LT((outcome.out.row(24).head(kDim) - expected).norm(), 1e-12);
}

Positions budgets(const char* policy, const char* budget, Index prompt, Index observe,
                  Index layers) {
  const CacheRequest request{.policy = policy,
                             .budget = Budget::parse(budget, ""),
                             .prompt_tokens = prompt,
                             .observe = observe};
  return map_each(request.resolve(2 * prompt, layers), &CacheOptions::budget);
}

TEST(Prompts, AShareIsOfThePromptAndIsRaisedToWhatIsProtected) {
  EXPECT_EQ(budgets("h2o", "25%", 101, 64, 1), Positions{26});
  EXPECT_EQ(budgets("knorm", "25%", 101, 64, 1), Positions{26});
  EXPECT_EQ(budgets("snapkv", "25%", 101, 64, 1), Positions{64});
  EXPECT_TRUE(refuses([] { budgets("snapkv", "26", 101, 64, 1); }, "below the 64 that observe"));
  // A prompt that is no longer than what is protected loses nothing.
  EXPECT_EQ(run({9, 4}, {.policy = "adakv"}).kept, std::vector(kKvHeads, consecutive(0, 9)));
}

// The first three are what kvpress 0.5.5's PyramidKVPress.get_layer_budget gives.
TEST(Prompts, ThePyramidFallsEvenlyOrElseIsFlat) {
  EXPECT_EQ(budgets("pyramidkv", "256", 1024, 8, 5), (Positions{499, 378, 256, 134, 13}));
  EXPECT_EQ(budgets("pyramidkv", "384", 512, 63, 5), (Positions{449, 416, 384, 352, 319}));
  EXPECT_EQ(budgets("pyramidkv", "256", 1024, 13, 3), (Positions{256, 256, 256}));
  EXPECT_EQ(budgets("pyramidkv", "256", 1024, 8, 1), Positions{256});
  EXPECT_EQ(budgets("pyramidkv", "100%", 512, 8, 2), (Positions{512, 512}));
}

TEST(Prompts, BytesAreThoseOfTheKeptAndTheLaterTokens) {
  const auto bytes = [](const char* policy, Index budget, KvFormat kv = KvFormat::kF16) {
    return cache_bytes({.policy = policy,
                        .budget = Budget::of_tokens(budget),
                        .kv = kv,
                        .prompt_tokens = 80,
                        .observe = 4},
                       {.layers = 3, .heads = {4, 2, 8}}, 100);
  };
  for (const char* policy : {"snapkv", "knorm", "keydiff", "h2o", "scissorhands"})
    EXPECT_EQ(bytes(policy, 16), 6 * (16 + 20) * 32) << policy;
  EXPECT_EQ(bytes("adakv", 16), 6 * ((16 + 20) * 32 + 4));
  EXPECT_EQ(bytes("pyramidkv", 60), 2 * (76 + 60 + 44 + 3 * 20) * 32);
  EXPECT_EQ(bytes("snapkv", 500), bytes("full", 16));
  EXPECT_EQ(bytes("knorm", 16, KvFormat::kInt8), 6 * (16 + 20) * 2 * (8 + 4));
}

TEST(Prompts, WhatCannotWorkIsRefusedByName) {
  EXPECT_TRUE(refuses([] { CacheRequest{.policy = "knorm"}.resolve(10, 1); }, "--prompt-tokens"));
  EXPECT_TRUE(refuses([] { CacheRequest{.prompt_tokens = 11}.resolve(10, 1); }, "has only 10"));
  CacheRequest request{.policy = "pyramidkv", .layer_budget = {"ramp"}, .prompt_tokens = 100};
  EXPECT_TRUE(refuses([&] { request.resolve(100, 2); }, "--layer-budget"));
  EXPECT_TRUE(refuses([&] { set_option(request, "pool", "4", "--"); }, "--pool: is 4"));
  EXPECT_TRUE(
      refuses([] { BatchCache(1, {1, 1, 1}, {}, {.budget = 20, .prompt = 30}); }, "prompt-tokens"));
}

}  // namespace
}  // namespace scissorhands
