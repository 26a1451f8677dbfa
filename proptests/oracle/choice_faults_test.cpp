// `check` on the variants of the other policies' caches, of compressions and of selections.
#include "oracle/cases/case_file.hpp"
#include "oracle/cases/check.hpp"
#include "oracle/cases/looser_profile.hpp"
#include "oracle/host/installation.hpp"
#include "proptests/mutants/choices/catalogue.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {

namespace toy::choices {
// For GoogleTest's listing, which would otherwise print the structs' bytes.
static std::ostream& operator<<(std::ostream& out, const Fault& fault) { return out << fault.name; }
static std::ostream& operator<<(std::ostream& out, const CorrectVariant& variant) {
  return out << variant.name;
}
}  // namespace toy::choices

namespace {

Subject open_chooser(const std::string& variant) {
  return Subject::open(toy_subject(variant), Seconds(120));
}

class ChoiceFaults : public testing::TestWithParam<toy::choices::Fault> {};

TEST_P(ChoiceFaults, AreCaughtAndShrunkToACaseThatTheirBasePasses) {
  const toy::choices::Fault& fault = GetParam();
  Subject faulty = open_chooser(fault.name);
  const CheckResult result = check(faulty, {});
  ASSERT_EQ(result.verdict, Verdict::kFail);
  const Counterexample& example = *result.counterexample;
  if (fault.smallest_input > 0) {
    EXPECT_LE(example.test.tokens(), fault.smallest_input + 1);
  }

  const Scratch scratch;
  const Case saved = load_case(save_case(example.test, scratch.path()));
  EXPECT_EQ(run_case(faulty, saved).failure.value_or(Failure{}).message, example.failure.message);
  Subject base = open_chooser(fault.base);
  EXPECT_EQ(run_case(base, saved).verdict, Verdict::kPass);
}

INSTANTIATE_TEST_SUITE_P(, ChoiceFaults, testing::ValuesIn(toy::choices::faults()),
                         [](const auto& info) { return test_name(info.param.name); });

class CorrectChoices : public testing::TestWithParam<toy::choices::CorrectVariant> {};

TEST_P(CorrectChoices, Pass) {
  Subject subject = open_chooser(GetParam().name);
  const CheckResult result = check(subject, {.cases = 100, .seed = 1});
  EXPECT_EQ(result.verdict, Verdict::kPass)
      << result.counterexample.value_or(Counterexample{}).failure.message;
  EXPECT_GE(result.cases, 95);
  EXPECT_GT(result.tally.evictions, 50);
  EXPECT_EQ(result.tally.undetermined == result.tally.evictions,
            subject.info().support.policy == kAnyPolicy);
}

INSTANTIATE_TEST_SUITE_P(, CorrectChoices, testing::ValuesIn(toy::choices::correct_variants()),
                         [](const auto& info) { return test_name(info.param.name); });

TEST(LooserProfile, NamesScoresIn16BitsAndFreeTiesButNoWrongScore) {
  const auto passes_under = [](const char* variant) {
    const CheckRequest request{.cases = 60};
    Subject subject = open_chooser(variant);
    const CheckResult result = check(subject, request);
    EXPECT_EQ(result.verdict, Verdict::kFail) << variant;
    return looser_profile(subject, result.counterexample.value_or(Counterexample{}), request);
  };
  for (const char* variant :
       {"h2o-sums16", "snapkv-stores16", "knorm-stores16", "top-k-compares16"})
    EXPECT_EQ(passes_under(variant), "scores16") << variant;
  EXPECT_EQ(passes_under("tova-ties-by-slot"), "anyties");
  EXPECT_EQ(passes_under("snapkv-unmasked"), std::nullopt);
}

TEST(SavedChoices, EachFixtureFailsItsFaultAndIsNoCaseForAnotherRole) {
  for (const auto& [file, fault, base, stranger] :
       {std::tuple("case-v4", "snapkv-unmasked", "snapkv", "top-k"),
        {"case-v5", "top-k-negatives-reversed", "top-k", "two-pass"}}) {
    const Case saved = load_case(source_path(std::string("data/formats/") + file + ".safetensors"));
    for (const auto& [variant, verdict] : {std::pair(fault, Verdict::kFail),
                                           {base, Verdict::kPass},
                                           {stranger, Verdict::kUnsupported},
                                           {"knorm", Verdict::kUnsupported}}) {
      Subject subject = open_chooser(variant);
      EXPECT_EQ(run_case(subject, saved).verdict, verdict) << file << ' ' << variant;
    }
  }
}

TEST(SavedChoices, SizesThatNoCallCanHaveAreRefused) {
  const Scratch scratch;
  const auto reloading = [&](const Case& test) {
    return [&] { load_case(save_case(test, scratch.path())); };
  };
  for (const auto& [size, value] : {std::pair(&PromptSizes::keep, 0),
                                    {&PromptSizes::keep, 99},
                                    {&PromptSizes::observe, 99},
                                    {&PromptSizes::pool, 2},
                                    {&PromptSizes::tokens, 99}}) {
    Case test = load_case(source_path("data/formats/case-v4.safetensors"));
    test.prompts[0].*size = value;
    EXPECT_TRUE(refuses(reloading(test), "'prompts' has"));
  }
  Case test = load_case(source_path("data/formats/case-v5.safetensors"));
  test.selections[0].count = 99;
  EXPECT_TRUE(refuses(reloading(test), "above its slots"));
  test.selections[0].slots = test.selections[0].lengths[0] = 99;
  EXPECT_TRUE(refuses(reloading(test), "scores that are not there"));
}

TEST(OtherPolicies, AreJudgedOnAModelsActivations) {
  const auto compare = [](const char* variant) {
    return run_program({library_file("../../bin/scissorhands"), "compare", "--model",
                        source_path("data/demo-model"), "--max-tokens", "96", "--subject",
                        toy_subject(variant)});
  };
  for (const char* variant : {"h2o", "tova", "streaming", "any"})
    EXPECT_EQ(compare(variant).code, 0) << variant;
  EXPECT_TRUE(contains(compare("snapkv").err, "only check and replay"));
  const Finished evaluated =
      run_program({library_file("../../bin/scissorhands"), "eval", "--model",
                   source_path("data/demo-model"), "--device", toy_subject("any")});
  EXPECT_TRUE(contains(evaluated.err, "its policy is any"));
}

}  // namespace
}  // namespace scissorhands
