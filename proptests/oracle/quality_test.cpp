// Sweeps, tasks and the measurements of attention, each against a slower and plainer way.
#include "oracle/paper/analysis/analysis.hpp"
#include "oracle/paper/analysis/recording.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/window_scores.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/random.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

class Quality : public testing::Test {
 protected:
  Matrix log_softmax(std::span<const Token> tokens, const CacheRequest& cache, Index length) const {
    ReferenceAttention attention(model.config, cache, length);
    const Matrix all = logits(model, forward(model, tokens, 0, attention));
    return all.colwise() - Eigen::VectorXd(all.array().exp().rowwise().sum().log());
  }

  ModelFiles files = ModelFiles::in_folder(source_path("data/demo-model"));
  Checkpoint model = load_checkpoint(files);
  Tokenizer tokenizer = load_tokenizer(files);
  Document text = read_corpus({source_path("data/sample.txt"), false, {}, 1100}, files, 512)[0];
  std::vector<CacheRequest> caches{full_cache_request(), {.recent = 2}, {.policy = "h2o"}};
};

TEST_F(Quality, AWindowsScoresAreThoseOfTheWholeLogits) {
  // A vocabulary of several slices, and a window of several pieces.
  model.config.vocabulary = model.head.rows = model.token_embedding.rows = 4000;
  model = with_random_weights(model, 1);
  const SweepUnit unit = score_windows(model, std::vector<Window>{{text, 5}}, caches).front();
  const Matrix full = log_softmax(text, caches[0], 1100);
  for (std::size_t s = 0; s < caches.size(); ++s) {
    const Matrix own = log_softmax(text, caches[s], 1100);
    Scores expected;
    for (Index row = 4; row < 1099; ++row) {
      Index top = 0;
      full.row(row).maxCoeff(&top);
      expected.main -= own(row, text[row + 1]);
      expected.second +=
          (full.row(row).array().exp() * (full.row(row) - own.row(row)).array()).sum();
      expected.same += own(row, top) == own.row(row).maxCoeff() ? 1 : 0;
    }
    EXPECT_NEAR(unit.scores[s].main, expected.main, 1e-8);
    EXPECT_NEAR(unit.scores[s].second, expected.second, 1e-9);
    EXPECT_EQ(unit.scores[s].same, expected.same);
    EXPECT_EQ(unit.scores[s].second > 1e-3, s > 0);
  }
}

TEST_F(Quality, SharingTheExamplesAndTheContextChangesNoChoicesScore) {
  const std::vector<Question> questions{
      {{{"The canal was", "dry"},
        {"The canal was", "dry in the long summer"},
        {"The canal was", "a"}}},
      {{{"She shut the gate", "at night."}, {"She shut the old lock", "at night."}}, 1},
      {{{"Water runs ", "down"}, {"Water runs ", "up"}}},
      {{{"The keeper walked the towpath from one end of the town to the other and", "slept"},
        {"The keeper walked the towpath from one end of the town to the other and", "ate"}}}};
  const std::vector<Question> pool{questions[2],
                                   {{{"Boats carry", "coal"}, {"Boats carry", "air"}}}};
  for (const Index context : {512, 40}) {
    const Exam exam = make_exam(questions, pool, tokenizer, {.shots = 2, .context = context});
    ASSERT_EQ(exam.questions.size(), 3U);  // one was an example
    const std::vector<Index> numbers{0, 1, 2, 0};
    const auto weights = QuestionScorer(model, exam, caches).weigh(numbers);
    for (std::size_t i = 0; i < numbers.size() * caches.size(); ++i) {
      const EncodedQuestion& question = exam.questions[numbers[i / 3]];
      EXPECT_LE(question.length(), context + 1);
      for (std::size_t c = 0; c < question.choices.size(); ++c) {
        const auto& [tokens, first, characters] = question.choices[c];
        const Matrix alone = log_softmax(tokens, caches[i % 3], question.length());
        double expected = 0;
        for (Index p = first; p < std::ssize(tokens); ++p) expected += alone(p - 1, tokens[p]);
        EXPECT_NEAR(weights[i / 3][i % 3][c], expected, 1e-10);
      }
    }
  }
}

TEST_F(Quality, AChoiceBeginsWithTheContextsTrailingSpaceAndIsMeasuredInCharacters) {
  const Exam exam = make_exam({{{{"The lock ", "é"}, {"The lock ", "b"}}}}, {}, tokenizer, {});
  const EncodedChoice& choice = exam.questions[0].choices[0];
  EXPECT_EQ(tokenizer.decode(std::span(choice.tokens).subspan(choice.first_scored)), "  é");
  EXPECT_EQ(choice.characters, 1);
}

TEST_F(Quality, ARecordingKnowsWhatEachStepSaw) {
  const CacheRequest cache{.budget = Budget::of_tokens(20), .recent = 3, .kv = KvFormat::kInt4};
  const std::span tokens(text.data(), 65);
  const Recording recording(model, tokens, cache);
  ReferenceAttention stepped(model.config, cache, 65);
  const Matrix attention = recording.attention(1, 3);
  for (Index row = 0; row < 65; ++row) {
    std::vector<Index> seen = stepped.cache(1, 1).positions();
    seen.push_back(row);
    EXPECT_NEAR(attention(row, seen).sum(), 1, 1e-12);
    EXPECT_EQ((attention.row(row).array() > 0).count(), std::ssize(seen));
    forward(model, tokens.subspan(row, 1), row, stepped);
  }
}

TEST_F(Quality, ABudgetThatIsNeverReachedChangesNoScoreAndLosesNoToken) {
  const std::array windows{Window{std::span(text).first(64)}};
  const Analysis ample = analyse(model, windows, {.budget = Budget::of_tokens(64)});
  EXPECT_EQ(ample.changes.total(), 0);
  EXPECT_NEAR(std::ranges::min(ample.survival), 1, 1e-12);
  // Streaming at 16 has dropped t − 17 tokens before step t, in each of the 8 query heads.
  const Analysis tight = analyse(model, windows, {"streaming", Budget::of_tokens(16)});
  EXPECT_EQ(tight.changes.dropped, 8 * (47 * 48 / 2.0));
  EXPECT_NEAR(tight.survival[4], 13 / 60.0, 1e-12);
  EXPECT_GT(tight.changes.median_of_kept(), 0);
}

TEST(Pivots, AreCountedAsThePaperDefinesThem) {
  Matrix attention = Matrix::Zero(20, 20);
  for (Index row = 0; row < 20; ++row)
    attention.row(row).head(row + 1).setConstant(1.0 / static_cast<double>(row + 1));
  EXPECT_EQ(Pivots::of(attention).early, 0);                  // a tie is not pivotal
  attention(3, 0) = attention(9, 2) = attention(5, 4) = 0.9;  // early: 0, 2, 4
  attention(10, 2) = attention(13, 7) = attention(16, 7) = attention(19, 7) = 0.9;  // late: 2, 7
  attention(19, 1) = attention(19, 15) = 0.9;  // 1, and one of the second half
  const Pivots pivots = Pivots::of(attention);
  EXPECT_DOUBLE_EQ(pivots.persistence_ratio(), 1 / 3.0);
  EXPECT_DOUBLE_EQ(pivots.pivotal_share(), 0.3);
  EXPECT_DOUBLE_EQ(pivots.repetition(), 0.5);
}

TEST(Intervals, AreStudentsAndCoverTheMeanOfUnequalClusters) {
  const std::array<Cluster, 4> four{{{1, 1}, {2, 1}, {4, 1}, {9, 1}}};
  EXPECT_NEAR(mean_of(four).margin.value_or(0), 3.182446305 * std::sqrt(38.0 / 3 / 4), 1e-8);
  EXPECT_FALSE(mean_of(std::span(four).first(1)).margin);

  Random random{1};
  int covered = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<Cluster> clusters(30);
    for (Cluster& cluster : clusters) {
      cluster.count = static_cast<double>(50 + random.below(100));
      cluster.total = cluster.count * (3 + random.normal());
    }
    const Mean mean = mean_of(clusters);
    covered += std::abs(mean.value - 3) <= mean.margin.value_or(0) ? 1 : 0;
  }
  EXPECT_NEAR(covered, 1900, 40);  // four standard deviations
}

TEST(Sweeps, CertifyNothingFromAFewEqualAnswersNorASettingThatSavesNothing) {
  const std::vector<CacheRequest> asked{{.budget = Budget::of_tokens(20)}, {.policy = "top"}};
  SweepPlan plan =
      plan_sweep(asked, {.layers = 1, .heads = {1, 1, 64}}, 100, true, KvFormat::kF16).plan;
  plan.task = "choices";
  std::vector<SweepUnit> units(1000, {0, 1, {{1}, {1}, {1}}});
  EXPECT_EQ(summarise(plan, std::span(units).first(10)).smallest_within(0.01), std::nullopt);
  EXPECT_EQ(summarise(plan, units).smallest_within(0.01), 1);
  for (int i = 0; i < 30; ++i) units[i].scores[1].main = 0;
  const Sweep worse = summarise(plan, units);
  EXPECT_NEAR(worse.results[1].loss->high.value_or(0),
              (30 + 1.96 * std::sqrt(31 - 900 / 1002.0)) / 1002, 1e-6);
  EXPECT_EQ(worse.smallest_within(0.01), std::nullopt);
}

TEST(Sweeps, NeverSayThatMoreThanAllOfTheAccuracyMayBeLost) {
  const std::vector<CacheRequest> asked{{.budget = Budget::of_tokens(20)}};
  SweepPlan plan =
      plan_sweep(asked, {.layers = 1, .heads = {1, 1, 64}}, 100, true, KvFormat::kF16).plan;
  plan.task = "choices";
  for (const int answered : {1, 4, 10}) {
    std::vector<SweepUnit> units(10, {0, 1, {{0}, {0}}});
    for (int i = 0; i < answered; ++i) units[i].scores[0].main = 1;
    const Loss loss = summarise(plan, units).results[1].loss.value_or(Loss{});
    EXPECT_DOUBLE_EQ(loss.value, 1);
    EXPECT_EQ(loss.high, 1);
    EXPECT_LT(loss.low.value_or(1), 1);
  }
}

TEST(Sweeps, PairTheirUnitsAndNameTheSmallestSettingWhoseWholeIntervalFits) {
  const std::vector<CacheRequest> asked{{.budget = Budget::of_tokens(50)},
                                        {.budget = Budget::of_tokens(20)},
                                        {.policy = "full", .budget = Budget::of_tokens(7)}};
  const SweepPlan plan =
      plan_sweep(asked, {.layers = 1, .heads = {1, 1, 64}}, 100, true, KvFormat::kF16).plan;
  EXPECT_EQ(plan.asked, (std::vector<Index>{1, 2, 0}));
  std::vector<SweepUnit> units;
  for (Index i = 0; i < 8; ++i) {
    // Documents differ by far more than settings do. The last setting loses nothing on average.
    const auto base = static_cast<double>(30 * i);
    units.push_back({i / 2, 10, {{base}, {base + 0.05}, {base + (i < 4 ? 1 : -1)}}});
  }
  const Sweep sweep = summarise(plan, units);
  EXPECT_EQ(sweep.clusters, 4);
  EXPECT_NEAR(sweep.results[1].loss->high.value_or(0), std::expm1(0.005), 1e-12);
  EXPECT_EQ(sweep.smallest_within(0.001), 0);
  EXPECT_EQ(sweep.smallest_within(0.01), 1);
  EXPECT_EQ(sweep.smallest_within(0.5), 2);
}

}  // namespace
}  // namespace scissorhands
