// The kernels under the sanitizers, and the proof that each detector can fail.
#include "oracle/cases/check.hpp"
#include "oracle/host/installation.hpp"
#include "proptests/support/models.hpp"

namespace scissorhands {
namespace {

class Sanitized : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(library_file("worker-tsan"))) {
      GTEST_SKIP() << "this build has no sanitizers; configure it with the preset ci";
    }
  }

  static Finished run_planted(const std::string& sanitizer, const char* bug, const char* form) {
    return run_program({library_file("planted-" + sanitizer), bug, form});
  }

  static void expect_found(const char* sanitizer, const char* bug, const char* report) {
    const Finished buggy = run_planted(sanitizer, bug, "buggy");
    EXPECT_NE(buggy.code, 0) << bug;
    EXPECT_TRUE(contains(buggy.err, report)) << bug;
    const Finished mended = run_planted(sanitizer, bug, "mended");
    EXPECT_EQ(mended.code, 0) << bug;
    EXPECT_EQ(mended.err, "") << bug;
  }

  static Subject open(const std::string& sanitizer) {
    return Subject::open(library_file("emulated-" + sanitizer + ".so"), Seconds(600),
                         library_file("worker-" + sanitizer));
  }

  static void expect_clean_cache(const std::string& sanitizer, Index cases) {
    const LaunchLog log;
    Subject subject = open(sanitizer);
    const CheckResult result = check(subject, {.cases = cases});
    EXPECT_EQ(result.verdict, Verdict::kPass);
    EXPECT_EQ(result.cases, cases);
    EXPECT_EQ(log.kernels(), LaunchLog::cache_kernels());
  }

  static void expect_clean_decoder(const std::string& sanitizer) {
    const Scratch scratch;
    Subject subject = open(sanitizer);
    ComparisonRequest request{small_cache(KvFormat::kF16), FloatType::kF16, {"split=3"}, 2};
    for (const Path& model : {write_wide_llama(scratch, 1), family_folder("opt-post-norm")}) {
      EXPECT_EQ(outcome_of(compare_on(subject, model, request, 45)), "pass");
    }
  }
};

TEST_F(Sanitized, ThreadSanitizerFindsEachPlantedRace) {
  for (const char* bug :
       {"missing-barrier", "missing-warp-barrier", "plain-shared-add", "race-between-blocks"}) {
    expect_found("tsan", bug, "ThreadSanitizer: data race");
  }
}

TEST_F(Sanitized, TheOtherDetectorsFindEachOfTheirPlantedBugs) {
  expect_found("asan", "global-overrun", "AddressSanitizer");
  expect_found("asan", "shared-overrun", "AddressSanitizer");
  expect_found("asan", "misaligned-load", "misaligned address");
  expect_found("asan", "unwritten-shared", "the output is wrong");
  expect_found("asan", "divergent-barrier", "only 255 of the block's threads reach the barrier");
}

TEST_F(Sanitized, TheCacheIsCleanUnderAddressSanitizer) { expect_clean_cache("asan", 100); }
TEST_F(Sanitized, TheCacheIsCleanUnderThreadSanitizer) { expect_clean_cache("tsan", 24); }
TEST_F(Sanitized, TheDecoderIsCleanUnderAddressSanitizer) { expect_clean_decoder("asan"); }
TEST_F(Sanitized, TheDecoderIsCleanUnderThreadSanitizer) { expect_clean_decoder("tsan"); }

}  // namespace
}  // namespace scissorhands
