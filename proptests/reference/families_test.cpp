// Each family and option against transformers, and how a budget combines with a window.
#include "proptests/support/models.hpp"
#include "reference/cache/footprint.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/generate.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

Matrix golden_logits(const std::string& family, const std::string& tensor) {
  const TensorFile file = read_safetensors(family_folder(family) / "expected.safetensors");
  const Tensor& golden = file.tensors.at(tensor);
  return Matrix::Map(golden.values().data(), golden.shape[0], golden.shape[1]);
}

Matrix logits_in_pieces(const Checkpoint& model, std::span<const Token> tokens, Index piece,
                        const CacheRequest& cache = full_cache_request()) {
  ReferenceAttention attention(model.config, cache, std::ssize(tokens));
  Matrix all(tokens.size(), model.config.vocabulary);
  for (Index first = 0; first < all.rows(); first += piece) {
    all.middleRows(first, piece) =
        logits(model, forward(model, tokens.subspan(first, piece), first, attention));
  }
  return all;
}

double distance(const Matrix& a, const Matrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

class Families : public testing::TestWithParam<std::string> {};

TEST_P(Families, MatchTransformersInFloat64AtOnceAndTokenByToken) {
  const Checkpoint model = load_family(GetParam());
  const std::vector<Token> tokens = golden_tokens(GetParam());
  const Matrix expected = golden_logits(GetParam(), "logits");
  EXPECT_LT(distance(logits_in_pieces(model, tokens, expected.rows()), expected), 1e-10);
  EXPECT_LT(distance(logits_in_pieces(model, tokens, 1), expected), 1e-10);

  ReferenceAttention attention(model.config, full_cache_request(), expected.rows());
  const Eigen::VectorXd likelihoods =
      log_probabilities(model, forward(model, tokens, 0, attention), tokens);
  for (Index row = 0; row < expected.rows(); ++row) {
    const double total = expected.row(row).array().exp().sum();
    EXPECT_NEAR(likelihoods[row], expected(row, tokens[row]) - std::log(total), 1e-10);
  }
}

TEST_P(Families, CountTheParametersThatTheyLoad) {
  Checkpoint model = load_family(GetParam());
  Index loaded = model.config.tied_head ? -model.head.rows * model.head.columns : 0;
  for_each_weight(model, [&](StoredMatrix& w, WeightRole) { loaded += w.rows * w.columns; });
  EXPECT_EQ(model.config.parameter_count(), loaded);
}

INSTANTIATE_TEST_SUITE_P(, Families, testing::ValuesIn(family_names()),
                         [](const auto& info) { return test_name(info.param); });

TEST(LongRope, TakesItsShortFactorsUpToTheOriginalContext) {
  const std::vector<Token> tokens = golden_tokens("phi3-longrope");
  const Matrix expected = golden_logits("phi3-longrope", "short_logits");
  const Checkpoint model = load_family("phi3-longrope");
  ASSERT_EQ(expected.rows(), 24);
  EXPECT_LT(distance(logits_in_pieces(model, std::span(tokens).first(24), 1), expected), 1e-10);
  EXPECT_LT(distance(logits_in_pieces(model, std::span(tokens).first(25), 1),
                     golden_logits("phi3-longrope", "logits").topRows(25)),
            1e-10);
}

TEST(LongRope, GeneratesEachTokenAsAFreshRunOfTheSequenceSoFarWould) {
  const Checkpoint model = load_family("phi3-longrope");
  // Sampling shows small changes of the logits, which the likeliest token would hide.
  const GenerationRequest request{{5, 9, 2}, 40, full_cache_request(), {.temperature = 1}};
  std::vector<Token> all = request.prompt;
  Random random{request.sampling.seed};
  generate(model, request, [&](Token token) {
    const RowVector last = logits_in_pieces(model, all, std::ssize(all)).bottomRows(1);
    EXPECT_EQ(token,
              sample(std::span(last.data(), last.size()), request.sampling, random.uniform()))
        << all.size();
    all.push_back(token);
  });
  EXPECT_EQ(all.size(), 43U);
}

TEST(Windows, ThatFitTheBudgetLoseNothingUnderAnyPolicy) {
  const Checkpoint model = load_family("mistral");
  const std::vector<Token> tokens = golden_tokens("mistral");
  const Matrix expected = golden_logits("mistral", "logits");
  for (const PolicyKind& kind : policies()) {
    if (!kind.has_budget() || kind.layer_budgets != nullptr) continue;
    const auto error_at = [&](Index budget) {
      CacheRequest cache{std::string(kind.name), Budget::of_tokens(budget), 6, 2};
      cache.observe = 2;
      if (kind.needs_prompt()) cache.prompt_tokens = 30;
      return distance(logits_in_pieces(model, tokens, 40, cache), expected);
    };
    EXPECT_LT(error_at(12), 1e-10) << kind.name;
    EXPECT_GT(error_at(6), 1e-3) << kind.name;
  }
}

TEST(Windows, StillHideWhatAPolicyKeeps) {
  // The four sinks stay in the cache, but the window of 12 has passed them by the 16th token.
  Checkpoint model = load_family("mistral");
  model.config.layers = 1;
  const std::vector<Token> tokens = golden_tokens("mistral");
  const Matrix with_sinks =
      logits_in_pieces(model, tokens, 40, {"streaming", Budget::of_tokens(9)});
  model.config.sliding_windows = {6};
  const Matrix newest_six = logits_in_pieces(model, tokens, 40);
  EXPECT_LT(distance(with_sinks.bottomRows(25), newest_six.bottomRows(25)), 1e-12);
  EXPECT_GT(distance(with_sinks.row(14), newest_six.row(14)), 1e-3);
}

TEST(Windows, BoundWhatAFullCacheHoldsAndChangeNoResultByThat) {
  const Checkpoint model = load_family("mistral");
  std::vector<Token> tokens;
  for (int copy = 0; copy < 10; ++copy)
    std::ranges::copy(golden_tokens("mistral"), std::back_inserter(tokens));
  ReferenceAttention attention(model.config, full_cache_request(), 400);
  const Matrix all = logits(model, forward(model, tokens, 0, attention));
  EXPECT_LT(attention.cache(0, 0).held(), 12 + 64);
  // Two windows of 12 reach back 22 tokens, and rotary attention knows only distances.
  const Matrix expected = golden_logits("mistral", "logits").bottomRows(18);
  for (Index end = 40; end <= 400; end += 40)
    EXPECT_LT(distance(all.middleRows(end - 18, 18), expected), 1e-10) << end;
}

TEST(Windows, BoundTheBytesOfTheirLayers) {
  // The first and third of the three layers have a window of 10. A slot of both heads is 128 bytes.
  const ModelConfig model = load_family("gemma2").config;
  const auto request = [](Index budget) {
    return CacheRequest{
        .policy = "tova", .budget = Budget::of_tokens(budget), .kv = KvFormat::kF16};
  };
  EXPECT_EQ(full_cache_bytes(request(1), model, 100), (10 + 100 + 10) * 128);
  EXPECT_EQ(full_cache_bytes(request(1), model, 7), 3 * 7 * 128);
  EXPECT_EQ(cache_bytes(request(20), model, 100), 2 * 10 * 128 + 21 * (128 + 8));
  EXPECT_EQ(cache_bytes(request(5), model, 100), 3 * 6 * (128 + 8));
}

}  // namespace
}  // namespace scissorhands
