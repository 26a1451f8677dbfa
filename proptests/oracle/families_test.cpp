// What the oracle's jobs do with windows, caps and the other parts of newer families.
#include "oracle/cases/case_file.hpp"
#include "oracle/cases/model_shape.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/paper/analysis/analysis.hpp"
#include "oracle/paper/bound/step_errors.hpp"
#include "oracle/quality/device_runs.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/side_by_side.hpp"
#include "oracle/quality/window_scores.hpp"
#include "proptests/support/models.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

Comparison compare_family(const std::string& subject_name, const std::string& family,
                          Index tokens = 40) {
  Subject subject = Subject::open(subject_name);
  const std::vector<Token> ids = golden_tokens(family);
  const Window window{std::span(ids).first(tokens)};
  CacheRequest cache = small_cache(KvFormat::kF32);
  cache.count = CountRule::kHigh;
  cache.window = 30;  // so long that heads keep tokens which their layer's window has passed
  return compare_attention(subject, load_family(family), {&window, 1}, {cache, FloatType::kF32});
}

TEST(CompareFamilies, AKernelWithWindowsAndCapsPassesOnEachAndGivesTheReferencesPerplexity) {
  for (const std::string& family : family_names()) {
    const Comparison result = compare_family(toy_subject("attend"), family);
    ASSERT_EQ(outcome_of(result), "pass") << family;
    const auto perplexity = result.perplexity.value_or(Comparison::Perplexities{});
    EXPECT_NEAR(std::log(perplexity.subject), std::log(perplexity.reference), 1e-4) << family;
    const bool has_narrow_window = family == "mistral-mixed" || family == "qwen3-yarn";
    EXPECT_EQ(result.tally.reach.exercised.contains("sliding_window"), has_narrow_window) << family;
  }
}

TEST(CompareFamilies, AFailureIsSavedWithItsWindowAndCap) {
  for (const auto& [fault, family] : {std::pair("window-one-too-many", "mistral-mixed"),
                                      std::pair("cap-before-scale", "gemma2")}) {
    const Comparison result = compare_family(toy_subject(fault), family);
    ASSERT_EQ(result.verdict, Verdict::kFail) << fault;
    const Scratch scratch;
    const Case found = result.counterexample.value_or(Counterexample{}).test;
    const Case saved = load_case(save_case(found, scratch.path()));
    EXPECT_EQ(saved.setup.attention.sliding_window, found.setup.attention.sliding_window);
    EXPECT_EQ(saved.setup.attention.softcap, found.setup.attention.softcap);
    Subject faulty = Subject::open(toy_subject(fault));
    EXPECT_EQ(run_case(faulty, saved).verdict, Verdict::kFail) << fault;
  }
}

TEST(CompareFamilies, ASavedCaseOfVersion6StillFailsItsFaultAlone) {
  const Case saved = load_case(source_path("data/formats/case-v6.safetensors"));
  EXPECT_EQ(saved.setup.attention.sliding_window, 10);
  EXPECT_EQ(saved.setup.attention.softcap, 2.5);
  Subject faulty = Subject::open(toy_subject("cap-before-scale"));
  Subject correct = Subject::open(toy_subject("attend"));
  EXPECT_EQ(run_case(faulty, saved).verdict, Verdict::kFail);
  EXPECT_EQ(run_case(correct, saved).verdict, Verdict::kPass);
}

TEST(CompareFamilies, ACacheRunsThoseThatNeedNoWindowOrCapAndNamesWhatItLacks) {
  for (const char* family : {"qwen3", "gpt-neox", "phi3-longrope"})
    EXPECT_EQ(outcome_of(compare_family("emulated", family)), "pass") << family;
  EXPECT_EQ(outcome_of(compare_family("emulated", "mistral", 12)), "pass");
  EXPECT_TRUE(contains(outcome_of(compare_family("emulated", "mistral", 13)), "sliding_window=12"));
  EXPECT_TRUE(contains(outcome_of(compare_family("emulated", "gemma2", 10)), "softcap=2.5"));
}

TEST(CompareFamilies, SaysWhenTheSubjectsWindowWasNotJudged) {
  const Scratch scratch;
  const Path ids = scratch.write("ids", "3 1 4 1 5 9 2 6 5 3 5 8 9 7 9 3 2 3 8 4");
  const auto notes = [&](const std::string& subject, const char* budget) {
    return run_program({library_file("../../bin/scissorhands"), "compare", "--model",
                        family_folder("mistral"), "--tokens", ids, "--subject", subject, "--recent",
                        "2", "--budget", budget})
        .err;
  };
  EXPECT_TRUE(contains(notes(toy_subject("attend"), "11"), "window was not judged"));
  EXPECT_FALSE(contains(notes(toy_subject("attend"), "12"), "window was not judged"));
  EXPECT_TRUE(contains(notes("emulated", "11"), "--context 12 or less"));
}

TEST(DecoderFamilies, WhatItLacksIsRefusedByName) {
  for (const auto& [family, lacked] :
       {std::pair("qwen3", "norms of queries and keys"), std::pair("llama-yarn", "YaRN"),
        std::pair("gemma2", "a soft cap on the final logits"),
        std::pair("gemma3", "a rotation for each kind of layer"),
        std::pair("phi3-longrope", "LongRoPE, partial rotation"),
        std::pair("gpt-neox", "a parallel residual"),
        std::pair("gpt-neox-serial", "interleaved")}) {
    const Comparison judged =
        compare_on("emulated", family_folder(family), {small_cache(KvFormat::kF16)});
    EXPECT_EQ(judged.verdict, Verdict::kUnsupported) << family;
    EXPECT_TRUE(contains(judged.reason, lacked));
    // Nothing stands between the model and the decoder in a run that is not judged.
    const Scratch scratch;
    const Finished run = run_program({library_file("../../bin/scissorhands"), "eval", "--model",
                                      family_folder(family), "--device", "emulated", "--tokens",
                                      scratch.write("ids", "1 2 3 4 5"), "--policy", "full"});
    EXPECT_NE(run.code, 0) << family;
    EXPECT_TRUE(contains(run.err, "the decoder lacks"));
    EXPECT_TRUE(contains(run.err, lacked));
  }
}

TEST(DecoderFamilies, AWindowThatHidesNothingIsNoObstacle) {
  const CacheRequest cache = small_cache(KvFormat::kF16);
  Subject subject = Subject::open("emulated");
  for (const char* family : {"phi3", "mistral"}) {
    EXPECT_EQ(outcome_of(compare_on(subject, family_folder(family), {cache}, 12)), "pass");
    EXPECT_TRUE(contains(outcome_of(compare_on(subject, family_folder(family), {cache}, 16)),
                         "sliding_window"));
  }
  EXPECT_EQ(outcome_of(compare_on("emulated", family_folder("llama-own-head"), {cache})), "pass");
}

TEST(LikeFamilies, TakesWhatTheLoaderTakes) {
  const auto described = [](const char* family) {
    return read_model_shape(family_folder(family) / "config.json").describe();
  };
  EXPECT_EQ(described("gemma2-defaults"),
            "4 query heads on 2 of dimension 8, scale=0.0625, sliding_window=4096, softcap=50");
  EXPECT_EQ(described("qwen3"), "4 query heads on 2 of dimension 16");
  EXPECT_EQ(described("qwen2-window"), "4 query heads on 2 of dimension 8, sliding_window=9");
  EXPECT_EQ(described("gpt-neox"), "2 query heads on 2 of dimension 16");
}

class LongRopeRuns : public testing::Test {
 protected:
  /// The summed log-probability of the tokens from `first` on, in a run of these tokens alone.
  double alone(std::span<const Token> ids, Index first) const {
    ReferenceAttention attention(model.config, full_cache_request(), std::ssize(ids));
    const Matrix hidden = forward(model, ids, 0, attention);
    return log_probabilities(model, hidden.middleRows(first - 1, std::ssize(ids) - first),
                             ids.subspan(first))
        .sum();
  }

  Checkpoint model = load_family("phi3-longrope");
  std::vector<Token> tokens = golden_tokens("phi3-longrope");
  std::span<const Token> brief = std::span(tokens).first(20);
};

TEST_F(LongRopeRuns, WindowsTurnByTheirOwnLengthSideBySideAndAfterASharedPrompt) {
  const std::vector<Window> windows{{tokens, 12}, {brief, 12}};
  const std::vector<Matrix> hidden = forward_side_by_side(model, windows, full_cache_request());
  const std::vector<CacheRequest> caches{
      full_cache_request(),
      {.policy = "knorm", .budget = Budget::of_tokens(4), .prompt_tokens = 10}};
  const std::vector<SweepUnit> units = score_windows(model, windows, caches);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const std::span<const Token> ids = windows[i].tokens;
    EXPECT_NEAR(log_probabilities(model, hidden[i].topRows(ids.size() - 1), ids.subspan(1)).sum(),
                alone(ids, 1), 1e-10);
    EXPECT_NEAR(-units[i].scores[0].main, alone(ids, 12), 1e-10);
  }
}

TEST_F(LongRopeRuns, QuestionsTurnByTheirOwnLengthAfterSharedExamples) {
  const Exam exam{.opening = {tokens.begin(), tokens.begin() + 8},
                  .questions = {{{{{brief.begin(), brief.end()}, 15}}}, {{{tokens, 15}}}}};
  const std::vector<CacheRequest> caches{full_cache_request()};
  const auto weights = QuestionScorer(model, exam, caches).weigh(std::vector<Index>{0, 1});
  EXPECT_NEAR(weights[0][0][0], alone(brief, 15), 1e-10);
  EXPECT_NEAR(weights[1][0][0], alone(tokens, 15), 1e-10);
}

TEST(PaperFamilies, TheStepBoundHoldsUnderACapAndAWindowThatHidesTokensIsRefused) {
  Checkpoint model = load_family("gemma2");
  const std::vector<Token> tokens = golden_tokens("gemma2");
  const Window window{tokens};
  const CacheRequest cache = small_cache(KvFormat::kInt4);
  EXPECT_TRUE(refuses([&] { measure_step_errors(model, {&window, 1}, cache); }, "--context 10"));
  EXPECT_TRUE(refuses([&] { analyse(model, {&window, 1}, cache); }, "--context 10"));
  model.config.sliding_windows.clear();
  const StepErrors run = measure_step_errors(model, {&window, 1}, cache);
  EXPECT_EQ(run.check.checks, 40 * 3 * 4);
  EXPECT_EQ(run.finding.outcome, BoundOutcome::kHolds);
}

}  // namespace
}  // namespace scissorhands
