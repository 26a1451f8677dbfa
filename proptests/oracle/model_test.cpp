// The judge of whole models, against a decoder that shares nothing with the kernels.
#include "oracle/judge/bounds/stage_bounds.hpp"
#include "proptests/mutants/toy_model.hpp"
#include "proptests/support/models.hpp"

namespace scissorhands {
namespace {

ComparisonRequest halves() { return {.cache = small_cache(KvFormat::kF16)}; }

TEST(ModelJudge, PassesACorrectDecoderOfEveryFamilyInEveryType) {
  for (const char* family : {"gpt2", "opt", "opt-post-norm", "llama-linear", "qwen2"}) {
    for (const FloatType type : {FloatType::kF32, FloatType::kF16, FloatType::kBF16}) {
      const Comparison result =
          compare_on(toy_subject("two-pass"), family_folder(family),
                     {.cache = small_cache(kv_format_of(type)), .type = type, .batch = 2});
      EXPECT_EQ(outcome_of(result), "pass") << family << ' ' << name(type);
      EXPECT_EQ(result.steps, 130);
      EXPECT_FALSE(result.subject.checks_memory);
    }
  }
}

TEST(ModelJudge, CatchesEveryModelFaultAtItsOwnStepAndStage) {
  const std::map<std::string, std::tuple<Index, std::optional<Index>, std::string>> places{
      {"position-from-held", {9, 0, "rotated_query"}},
      {"residual-skipped", {1, 1, "attention_norm"}},
      {"layer-skipped", {1, 1, "attention_norm"}},
      {"weight-transposed", {1, 0, "output"}},
      {"wrong-epsilon", {1, 0, "attention_norm"}},
      {"top-p-ignored", {10, std::nullopt, "sampling"}},
      {"scores-its-input", {1, std::nullopt, "log_probability"}}};
  const Scratch scratch;
  const Path model = write_wide_llama(scratch, 0.01);
  EXPECT_EQ(outcome_of(compare_on(toy_subject("two-pass"), model, halves())), "pass");
  for (const toy::ModelFault& fault : toy::model_faults()) {
    const Comparison result = compare_on(toy_subject(fault.name), model, halves());
    ASSERT_EQ(result.verdict, Verdict::kFail) << fault.name;
    const Failure failure = result.failure.value_or(Failure{});
    EXPECT_EQ(std::tuple(failure.step, failure.layer, failure.stage.value_or("")),
              places.at(fault.name))
        << fault.name;
  }
}

TEST(ModelJudge, SeesAWrongEpsilonOnlyWhereTheVarianceIsSmall) {
  const Scratch scratch;
  EXPECT_EQ(
      outcome_of(compare_on(toy_subject("wrong-epsilon"), write_wide_llama(scratch, 4), halves())),
      "pass");
}

TEST(ModelJudge, CatchesFaultsOfTheCacheAndOfTheProcess) {
  const auto failure_of = [](const char* fault) {
    return compare_on(toy_subject(fault), family_folder("qwen2"), halves())
        .failure.value_or(Failure{});
  };
  const Failure unmoved = failure_of("values-unmoved");
  EXPECT_EQ(unmoved.stage, "attention");
  EXPECT_EQ(unmoved.step, 9);
  EXPECT_EQ(failure_of("crash").kind, Failure::Kind::kCrash);
}

TEST(ModelJudge, ASubjectWithoutTheTableIsUnsupported) {
  const Path minimal = Path(toy_subject("")).parent_path() / "minimal.so";
  EXPECT_TRUE(contains(outcome_of(compare_on(minimal, family_folder("gpt2"), halves())),
                       "unsupported : the subject has no table 'model'"));
}

TEST(Sampling, OnlyTheReferencesChoiceIsAdmissibleAwayFromAnEdge) {
  const RowVector logits{{0.0, 2.0, 1.0, 2.0, -1.0}};
  for (const Sampling& sampling :
       {Sampling{0, 1}, Sampling{1, 1}, Sampling{0.5, 0.9}, Sampling{3, 0.5}}) {
    for (int hundredths = 1; hundredths < 100; hundredths += 7) {
      const double draw = hundredths / 100.0 + 0.001;
      const Token right = sample(std::span(logits.data(), logits.size()), sampling, draw);
      for (Token token = -1; token <= logits.size(); ++token) {
        EXPECT_EQ(is_admissible_choice(logits, sampling, draw, token), token == right) << draw;
      }
    }
  }
}

}  // namespace
}  // namespace scissorhands
