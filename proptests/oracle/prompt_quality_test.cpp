// Sweeps, tasks and recordings with a prompt, each against one plain forward pass.
#include "oracle/paper/analysis/recording.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/window_scores.hpp"
#include "proptests/support/support.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

class PromptQuality : public testing::Test {
 protected:
  /// Of the tokens from the position `first` on.
  double log_likelihood(std::span<const Token> tokens, Index first, const CacheRequest& cache,
                        Index length) const {
    ReferenceAttention attention(model.config, cache, length);
    const Matrix hidden = forward(model, tokens.first(tokens.size() - 1), 0, attention);
    return log_probabilities(model, hidden.bottomRows(std::ssize(tokens) - first),
                             tokens.subspan(first))
        .sum();
  }

  static std::vector<CacheRequest> settings(Index prompt) {
    std::vector<CacheRequest> caches{full_cache_request()};
    for (const char* policy : {"adakv", "keydiff", "h2o"}) {
      for (const KvFormat kv : {KvFormat::kF64, KvFormat::kInt4})
        caches.push_back({.policy = policy, .kv = kv, .prompt_tokens = prompt, .observe = 2});
    }
    return caches;
  }

  ModelFiles files = ModelFiles::in_folder(source_path("data/demo-model"));
  Checkpoint model = load_checkpoint(files);
  Document text = read_corpus({source_path("data/sample.txt"), false, {}, 1100}, files, 512)[0];
};

TEST_F(PromptQuality, OnlyWhatIsPredictedAfterTheCompressionIsScored) {
  const std::span<const Token> tokens = text;
  std::vector<Window> windows{
      {tokens.first(50)}, {tokens.first(31)}, {tokens.first(32)}, {tokens.first(50), 40}};
  set_aside_prompts(windows, 30);
  EXPECT_EQ(map_each(windows, &Window::scored), (std::vector<Index>{19, 1, 10}));
  EXPECT_TRUE(refuses([&] { set_aside_prompts(windows, 49); }, "--prompt-tokens: is 49"));
  // The token at position 30 is predicted from the whole prompt, and the next one is not.
  const CacheRequest cache = settings(30)[1];
  const auto change = [&](Index position) {
    return std::abs(log_likelihood(tokens.first(position + 1), position, cache, 50) -
                    log_likelihood(tokens.first(position + 1), position, full_cache_request(), 50));
  };
  EXPECT_LT(change(30), 1e-12);
  EXPECT_GT(change(31), 1e-6);
}

TEST_F(PromptQuality, SharingThePromptBetweenSettingsChangesNoScore) {
  for (const auto& [prompt, length] : {std::pair<Index, Index>{40, 70}, {1030, 1050}}) {
    const std::vector<CacheRequest> caches = settings(prompt);
    const Window window{std::span(text).first(length), prompt + 1};
    const SweepUnit unit = score_windows(model, std::vector{window}, caches).front();
    for (std::size_t s = 0; s < caches.size(); ++s)
      EXPECT_NEAR(-unit.scores[s].main,
                  log_likelihood(window.tokens, prompt + 1, caches[s], length), 1e-9);
  }
}

TEST_F(PromptQuality, EachChoiceFollowsTheCompressionOfItsOwnContext) {
  const std::vector<Question> questions{
      {{{"The canal was", "dry"}, {"The canal was", "dry in the long summer"}}},
      {{{"She shut the gate", "at night."}, {"She shut the old wooden lock", "at night."}}},
      {{{"He saw the boat", "go"}, {"He saw the", "go"}, {"He saw the boat", "sink"}}}};
  const std::vector<Question> pool{{{{"Boats carry", "coal"}, {"Boats carry", "air"}}}};
  const Exam exam = make_exam(questions, pool, load_tokenizer(files), {.shots = 1});
  const std::vector<CacheRequest> caches = settings(1);
  const auto weights = QuestionScorer(model, exam, caches).weigh(consecutive(0, 3));
  for (std::size_t i = 0; i < 3 * caches.size(); ++i) {
    const EncodedQuestion& question = exam.questions[i % 3];
    for (std::size_t c = 0; c < question.choices.size(); ++c) {
      const EncodedChoice& choice = question.choices[c];
      const CacheRequest alone = settings(choice.first_scored - 1)[i / 3];
      EXPECT_NEAR(weights[i % 3][i / 3][c],
                  log_likelihood(choice.tokens, choice.first_scored, alone, question.length()),
                  1e-10);
    }
  }
}

TEST_F(PromptQuality, ARecordingSeesTokensLeaveOnlyAtTheEndOfThePrompt) {
  const std::span tokens(text.data(), 65);
  const CacheRequest cache = settings(40)[1];
  ReferenceAttention caches(model.config, cache, 65);
  forward(model, tokens, 0, caches);
  std::vector<Index> last_seen(65, 40);
  for (const Index position : caches.cache(1, 1).positions()) last_seen[position] = 65;
  EXPECT_LT(caches.cache(1, 1).held(), 65);
  EXPECT_EQ(Recording(model, tokens, cache).last_seen(1, 1), last_seen);
}

}  // namespace
}  // namespace scissorhands
