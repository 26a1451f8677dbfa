// `check` on the toy kernel that only attends: every mutant fails, and every correct variant
// passes.
#include <algorithm>

#include "oracle/cases/case_file.hpp"
#include "oracle/cases/check.hpp"
#include "oracle/cases/looser_profile.hpp"
#include "proptests/mutants/attend/catalogue.hpp"
#include "proptests/mutants/catalogue.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {

namespace toy::attend {
// For GoogleTest's listing, which would otherwise print the structs' bytes.
static std::ostream& operator<<(std::ostream& out, const Fault& fault) { return out << fault.name; }
static std::ostream& operator<<(std::ostream& out, const CorrectVariant& variant) {
  return out << variant.name;
}
}  // namespace toy::attend

namespace {

using toy::attend::CorrectVariant;
using toy::attend::Fault;

constexpr Index kCasesOfAVariant = 100;

Subject open_kernel(const std::string& variant) {
  return Subject::open(toy_subject(variant), Seconds(120));
}

CheckResult default_check(Subject& subject, Tier tier = Tier::kSmall) {
  return check(subject, {.cases = default_cases(tier), .tier = tier, .shrink = false});
}

std::string message_of(const CheckResult& result) {
  return result.counterexample ? result.counterexample->failure.message : result.reason;
}

constexpr auto kNameOfEntry = [](const auto& info) { return test_name(info.param.name); };

class AttentionFaults : public testing::TestWithParam<Fault> {};

TEST_P(AttentionFaults, AreCaughtByTheDefaultCheckWithACaseThatTheirBasePasses) {
  Subject faulty = open_kernel(GetParam().name);
  const CheckResult result = default_check(faulty, GetParam().tier);
  ASSERT_EQ(result.verdict, Verdict::kFail);
  Subject correct = open_kernel(GetParam().base);
  EXPECT_EQ(run_case(correct, result.counterexample->test).verdict, Verdict::kPass);
}

INSTANTIATE_TEST_SUITE_P(, AttentionFaults, testing::ValuesIn(toy::attend::faults()), kNameOfEntry);

class AttentionVariants : public testing::TestWithParam<CorrectVariant> {};

TEST_P(AttentionVariants, Pass) {
  Subject subject = open_kernel(GetParam().name);
  const CheckResult result =
      check(subject, {.cases = kCasesOfAVariant, .seed = 1, .shrink = false});
  EXPECT_EQ(result.verdict, Verdict::kPass) << message_of(result);
  EXPECT_LE(result.tally.allowance_used, 1);
  // Only a wider profile has a smaller domain.
  const bool is_strict = std::string_view(GetParam().profile) == "strict";
  EXPECT_LE(result.unsupported, is_strict ? 0 : kCasesOfAVariant / 4) << result.reason;
}

INSTANTIATE_TEST_SUITE_P(, AttentionVariants, testing::ValuesIn(toy::attend::correct_variants()),
                         kNameOfEntry);

std::vector<CorrectVariant> variants_that_need_an_item() {
  std::vector<CorrectVariant> variants = toy::attend::correct_variants();
  std::erase_if(variants, [](const CorrectVariant& variant) { return !variant.needs_profile; });
  return variants;
}

class ProfileItems : public testing::TestWithParam<CorrectVariant> {};

TEST_P(ProfileItems, AreNeededByTheirVariantAndAreFoundForIt) {
  Subject subject = open_kernel(std::string(GetParam().name) + "@strict");
  const CheckResult result = check(subject, {});
  ASSERT_EQ(result.verdict, Verdict::kFail);
  const CheckRequest request{.cases = std::max<Index>(100, result.failed_case + 1)};
  EXPECT_EQ(looser_profile(subject, *result.counterexample, request), GetParam().profile)
      << message_of(result);
}

TEST_P(ProfileItems, HaveAMutantThatIsJudgedUnderThem) {
  EXPECT_GT(
      std::ranges::count(toy::attend::faults(), std::string_view(GetParam().name), &Fault::base),
      0);
}

INSTANTIATE_TEST_SUITE_P(, ProfileItems, testing::ValuesIn(variants_that_need_an_item()),
                         kNameOfEntry);

TEST(LooserProfile, NamesSixteenBitLogitsForProductsSummedInFp16) {
  Subject subject = open_kernel("products-in-fp16");
  const CheckResult result = default_check(subject);
  ASSERT_EQ(result.verdict, Verdict::kFail);
  const auto profile = looser_profile(subject, *result.counterexample, CheckRequest{.cases = 100});
  EXPECT_TRUE(contains(profile.value_or(""), "logits16"));
}

TEST(LooserProfile, BlamesNoOtherRoundingForACoarseSumOverALongRow) {
  Subject subject = open_kernel("accumulator-14-bits");
  const CheckResult result = check(subject, {});
  ASSERT_EQ(result.verdict, Verdict::kFail);
  EXPECT_EQ(looser_profile(subject, *result.counterexample, CheckRequest{}), std::nullopt);
}

TEST(AttentionShrinking, LeavesAFewTokensOfAFaultInAFeatureAndTheSavedCaseFailsAgain) {
  const Scratch scratch;
  for (const char* name :
       {"mask-top-left", "window-one-too-many", "cap-overflows", "sink-scaled",
        "slope-within-group", "lse-in-base-2", "empty-row-unwritten", "first-head-scale",
        "latent-tail-ignored", "v-with-k-strides", "page-offset-signed"}) {
    SCOPED_TRACE(name);
    Subject subject = open_kernel(name);
    const CheckResult result = check(subject, {});
    ASSERT_EQ(result.verdict, Verdict::kFail);
    EXPECT_LE(result.counterexample->test.tokens(), 8);
    const Case saved = load_case(save_case(result.counterexample->test, scratch.path()));
    EXPECT_EQ(message_of(replay(subject, saved)), message_of(result));
  }
}

TEST(Catalogue, HasNoNameTwice) {
  std::set<std::string_view> names;
  const auto add = [&](const auto& entries) {
    for (const auto& entry : entries) EXPECT_TRUE(names.insert(entry.name).second) << entry.name;
  };
  add(toy::faults());
  add(toy::correct_variants());
  add(toy::attend::faults());
  add(toy::attend::correct_variants());
}

}  // namespace
}  // namespace scissorhands
