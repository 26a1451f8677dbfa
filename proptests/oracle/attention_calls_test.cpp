// Kernels that only attend: their calls, how each is judged, and their saved cases.
#include <algorithm>

#include "oracle/cases/case_file.hpp"
#include "oracle/cases/check.hpp"
#include "oracle/cases/plan.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/judge/call_judge.hpp"
#include "proptests/support/support.hpp"
#include "reference/cache/batch_cache.hpp"

namespace scissorhands {
namespace {

Subject open_kernel() { return Subject::open(library_file("example_plugin.so")); }

/// Each inner list has the lengths of one call's rows.
Case attention_case(const std::vector<std::vector<Index>>& calls) {
  Plan plan{.setup = {.heads = {4, 2, 3},
                      .type = FloatType::kF32,
                      .attention = {0.3},
                      .tuning = {"page_size=3"}}};
  std::uint64_t seed = 0;
  for (const std::vector<Index>& lengths : calls)
    plan.calls.push_back(map_each(lengths, [&](Index n) { return RowPlan{n, 1, ++seed}; }));
  make_valid(plan, open_kernel().info().support);
  return build_case(plan);
}

/// The reference's full cache takes each row as a prompt, and its last output is the answer.
std::vector<double> answer_to(const Case& test) {
  const CacheSetup& setup = test.setup;
  const Feed feed = as_cache_case(test, open_kernel().info().support).calls.front().feed;
  std::vector<double> out;
  Index first = 0;
  for (const Index length : feed.tokens) {
    const auto own = [&](const std::vector<double>& rows) {
      return part_of(rows, test.tokens(), first, length);
    };
    BatchCache cache(1, setup.heads, setup.attention, never_evicting(length, KvFormat::kF64));
    append(out,
           part_of(cache.feed(0, own(feed.q), own(feed.k), own(feed.v)), length, length - 1, 1));
    first += length;
  }
  for (double& x : out) x = round_to(x, setup.type);
  return out;
}

TEST(CallJudge, PassesTheReferenceAndPlacesEveryWrongElement) {
  const Case test = attention_case({{5, 9}});
  const std::vector<double> right = answer_to(test);
  CallJudge judge(test.setup, {}, {}, test.setup.type);
  EXPECT_FALSE(judge.judge(test.attention_calls[0], {right}));
  EXPECT_EQ(judge.tally().steps, 2);
  for (Index i = 0; i < std::ssize(right); ++i) {
    std::vector<double> wrong = right;
    wrong[i] += 1e-3;
    const Failure failure = judge.judge(test.attention_calls[0], {wrong}).value_or(Failure{});
    EXPECT_EQ(failure.sequence, i / 12);
    EXPECT_EQ(failure.step, i < 12 ? 5 : 9);
    EXPECT_EQ(failure.head, i / 3 % 4);
    EXPECT_EQ(failure.element, i % 3);
  }
}

TEST(CallJudge, DoesNotJudgeAValueThatIsNotFinite) {
  Case test = attention_case({{5, 9}});
  test.attention_calls[0].v[7] = std::nan("");
  Subject kernel = open_kernel();
  EXPECT_EQ(run_case(kernel, test).verdict, Verdict::kUnsupported);
}

TEST(AttentionCalls, ARowOfAnyLengthIsOneCall) {
  Subject kernel = open_kernel();
  const Outcome outcome = run_case(kernel, attention_case({{50'000}}));
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_EQ(outcome.tally.steps, 1);
}

TEST(AttentionCalls, ComeBackWholeFromASavedCase) {
  const Scratch scratch;
  const Case original = attention_case({{4}, {7, 2}});
  const Path path = save_case(original, scratch.path());
  const Case loaded = load_case(path);
  ASSERT_EQ(loaded.attention_calls.size(), 2U);
  EXPECT_EQ(loaded.attention_calls[1].lengths, (std::vector<std::int32_t>{7, 2}));
  EXPECT_EQ(loaded.attention_calls[1].v, original.attention_calls[1].v);
  EXPECT_EQ(loaded.setup.options.budget, 6);
  EXPECT_EQ(read_bytes(save_case(loaded, scratch.path() / "again")), read_bytes(path));
}

TEST(AttentionCalls, AWholeCacheCanReplayThem) {
  Case test = attention_case({{4}, {7, 2}});
  test.setup.tuning.clear();
  Subject correct = Subject::open(toy_subject("two-pass"));
  Subject faulty = Subject::open(toy_subject("kv-head-modulo"));
  EXPECT_EQ(replay(correct, test).verdict, Verdict::kPass);
  EXPECT_EQ(replay(faulty, test).verdict, Verdict::kFail);
}

TEST(AttentionCalls, AKernelCanReplayAWholeCachesCaseOnTheReferencesSurvivors) {
  Subject kernel = open_kernel();
  const CheckResult result = replay(
      kernel,
      build_case({.setup = {.batch = 2,
                            .heads = {4, 2, 3},
                            .type = FloatType::kF32,
                            .options = {.budget = 4, .recent = 1, .drop = 2, .kv = KvFormat::kF32}},
                  .seeds = {1, 2},
                  .script = {{.tokens = {9, 3}}, {.reset = 0}, {.tokens = {2, 2}}}}));
  EXPECT_EQ(result.verdict, Verdict::kPass);
  EXPECT_EQ(result.tally.steps, 16);
  EXPECT_EQ(result.tally.evictions, 8);
  EXPECT_TRUE(result.oracle_evicted);
}

}  // namespace
}  // namespace scissorhands
