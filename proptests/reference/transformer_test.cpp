#include "oracle/contract/requests.hpp"
#include "oracle/quality/perplexity.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/json.hpp"
#include "reference/base/parallel.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/generate.hpp"
#include "reference/transformer/head.hpp"
#include "reference/transformer/layers.hpp"

namespace scissorhands {
namespace {

Checkpoint load(const std::string& folder) {
  return load_checkpoint(ModelFiles::in_folder(source_path(folder)));
}
double distance(const Matrix& a, const Matrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

TEST(TinyLlama, MatchesTheIndependentLikelihoodsUnderEverySetting) {
  const Checkpoint model = load("data/golden/tiny-llama");
  const Document tokens = read_token_file(source_path("data/golden/tiny-llama/tokens.txt"), 96);
  const Window window{tokens};
  const auto settings =
      JsonValue::read(source_path("data/golden/tiny-llama/expected.json")).elements();
  ASSERT_EQ(settings.size(), 8U);
  for (const JsonValue& setting : settings) {
    CacheRequest cache;
    for (const auto& [option, value] : setting["options"].members()) {
      set_option(cache, option,
                 value.is_string() ? value.string() : std::to_string(value.integer(0)), "");
    }
    for (const Index piece : {1000, 37, 1}) {
      ReferenceAttention attention(model.config, cache, std::ssize(tokens));
      EXPECT_NEAR(score(model, window, attention, piece).nll(), setting["nll"].real(), 1e-10)
          << setting.where();
    }
  }
}

TEST(Product, EqualsEigensForEveryTypeLayoutAndEdgeWithAnyNumberOfThreads) {
  Random random{1};
  const auto gaussian = [&](Index rows, Index columns) -> Matrix {
    return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
  };
  for (Index trial = 0; trial < 96; ++trial) {
    const auto type = static_cast<FloatType>(trial % 4);
    const Matrix stored = gaussian(1 + random.below(600), 1 + random.below(600));
    const std::string bytes =
        '!' + encode_all(std::span(stored.data(), stored.size()), type);  // misaligned
    StoredMatrix weight{&bytes[1], type, stored.rows(), stored.cols(), stored.cols(), 1};
    Matrix exact = stored.unaryExpr([&](double x) { return round_to(x, type); });
    if (trial / 4 % 2 == 0) {
      weight = weight.transposed();
      exact.transposeInPlace();
    }
    const Matrix x = gaussian(trial / 8 % 2 == 0 ? 1 : 2 + random.below(20), weight.columns);
    set_thread_count(1);
    const Matrix y = linear(x, {weight});
    ASSERT_LT(distance(y, x * exact.transpose()), 1e-11) << trial;
    set_thread_count(3);
    ASSERT_EQ(distance(y, linear(x, {weight})), 0) << trial;
  }
}

TEST(Head, GivesTheSameInSlicesAsWhole) {
  Random random{2};
  const Matrix head = Matrix::NullaryExpr(4000, 8, [&] { return 40 * random.normal(); });
  const Matrix hidden = Matrix::NullaryExpr(3, 8, [&] { return random.normal(); });
  const Checkpoint model{
      .config = {.vocabulary = 4000},
      .head = {reinterpret_cast<const char*>(head.data()), FloatType::kF64, 4000, 8, 8, 1}};
  const std::vector<Token> targets{0, 1536, 3999};
  const Matrix all = logits(model, hidden);
  const Eigen::VectorXd actual = log_probabilities(model, hidden, targets);
  for (Index row = 0; row < 3; ++row) {
    EXPECT_NEAR(actual[row], all(row, targets[row]) - std::log(all.row(row).array().exp().sum()),
                1e-11);
  }
}

TEST(Activation, ExactGeluHasItsKnownValues) {
  const Matrix y = activate(Matrix{{1, -2}}, Activation::kGeluErf);
  EXPECT_LT(distance(y, Matrix{{0.8413447460685429, -0.04550026389635842}}), 1e-15);
}

TEST(Sampling, FollowsTheTemperedDistributionWithinTheNucleus) {
  const std::vector<double> logits{2 * std::log(0.1), 2 * std::log(0.6), 2 * std::log(0.3)};
  Random random{3};
  EXPECT_EQ(sample(logits, {}, 0.5), 1);
  const auto shares = [&](double top_p) {
    std::vector<double> counts(3);
    for (int i = 0; i < 40'000; ++i)
      counts[sample(logits, {2, top_p}, random.uniform())] += 1.0 / 40'000;
    return counts;
  };
  // Four standard errors are at most 0.01.
  EXPECT_NEAR(shares(1)[0], 0.1, 0.01);
  EXPECT_NEAR(shares(0.8)[2], 1.0 / 3, 0.01);
  EXPECT_EQ(shares(0.8)[0], 0);
}

TEST(Generate, TakesTheLargestLogitOfAFreshRunAndStopsAtAnEndToken) {
  const Checkpoint model = load("data/golden/tiny-llama");
  GenerationRequest request{
      .prompt = {5, 9, 2}, .max_tokens = 40, .cache = {.budget = Budget::of_tokens(16)}};
  std::vector<Token> all = request.prompt;
  const std::vector<Token> made =
      generate(model, request, [&](Token token) { all.push_back(token); });
  ASSERT_EQ(all.size(), 43U);
  ReferenceAttention attention(model.config, request.cache, 43);
  const Matrix next = logits(model, forward(model, all, 0, attention));
  for (Index i = 0; i < 40; ++i) EXPECT_EQ(next(i + 2, made[i]), next.row(i + 2).maxCoeff());

  request.end_tokens = {made[7]};
  const std::vector<Token> stopped = generate(model, request, [](Token) {});
  EXPECT_EQ(stopped, std::vector(made.begin(), std::ranges::find(made, made[7]) + 1));
}

TEST(Forward, RefusesWhatTheModelCannotTake) {
  const Checkpoint model = load("data/golden/families/gpt2");
  ReferenceAttention attention(model.config, full_cache_request(), 1);
  EXPECT_TRUE(
      refuses([&] { forward(model, std::vector<Token>{9999}, 0, attention); }, "token id 9999"));
  EXPECT_TRUE(
      refuses([&] { forward(model, std::vector<Token>{1}, model.config.context, attention); },
              "positions"));
}

}  // namespace
}  // namespace scissorhands
