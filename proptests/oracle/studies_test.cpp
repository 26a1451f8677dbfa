#include "oracle/compare/comparison.hpp"
#include "oracle/quality/memory.hpp"
#include "oracle/quality/memory_report.hpp"
#include "oracle/report/plot.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {
namespace {

TEST(Windows, ScoreNoTokenTwiceAndNoWindowsFirst) {
  const std::vector<Document> documents{{0, 1, 2, 3, 4, 5, 6, 7, 8}, {9}, {10, 11}};
  const auto scored = [&](const Windowing& windowing) {
    Document all;
    for (const Window& window : cut_windows(documents, windowing, {.context = 4})) {
      all.insert(all.end(), window.tokens.begin() + window.first_scored, window.tokens.end());
    }
    return all;
  };
  EXPECT_EQ(scored({}), (Document{1, 2, 3, 5, 6, 7, 11}));
  EXPECT_EQ(scored({4, 3}), (Document{1, 2, 3, 4, 5, 6, 7, 8, 11}));
  EXPECT_EQ(scored({3, 1}), scored({4, 3}));
  EXPECT_TRUE(refuses([&] { scored({4, 5}); }, "--stride"));
  EXPECT_TRUE(refuses([&] { scored({5}); }, "--context"));
}

class Comparisons : public testing::Test {
 protected:
  Comparison compare(const std::string& name, const CacheRequest& cache, FloatType type) {
    Subject subject = Subject::open(name);
    return compare_attention(subject, model, {&window, 1}, {cache, type});
  }

  Checkpoint model = load_checkpoint(ModelFiles::in_folder(source_path("data/golden/tiny-llama")));
  Document tokens = read_token_file(source_path("data/golden/tiny-llama/tokens.txt"), 96);
  Window window{tokens};
};

TEST_F(Comparisons, InFloat32ReproduceTheGoldenPerplexities) {
  const Comparison result =
      compare("emulated", {.budget = Budget::of_tokens(32), .kv = KvFormat::kF32}, FloatType::kF32);
  ASSERT_EQ(result.verdict, Verdict::kPass);
  EXPECT_EQ(result.steps, 160);
  EXPECT_EQ(result.tally.evictions, 4 * 8);
  EXPECT_EQ(result.heads_that_evicted, 4);
  const auto perplexity = result.perplexity.value_or(Comparison::Perplexities{});
  EXPECT_NEAR(std::log(perplexity.full), 5.554410176164011, 1e-10);
  EXPECT_NEAR(std::log(perplexity.reference), 5.4327256808890345, 1e-6);
  EXPECT_NEAR(std::log(perplexity.subject), 5.4327256808890345, 1e-6);
}

TEST_F(Comparisons, PassWithFourBitsARampOrAFullCache) {
  EXPECT_EQ(compare("emulated", {.kv = KvFormat::kInt4, .layer_budget = {"ramp"}}, FloatType::kBF16)
                .verdict,
            Verdict::kPass);
  EXPECT_EQ(compare("emulated", {.policy = "full", .kv = KvFormat::kF16}, FloatType::kF16).verdict,
            Verdict::kPass);
}

TEST_F(Comparisons, PlaceAFaultAndCutItDownToOneHead) {
  const Comparison result =
      compare(toy_subject("values-unmoved"), {.kv = KvFormat::kF16}, FloatType::kF16);
  const Counterexample example = result.counterexample.value_or(Counterexample{});
  EXPECT_EQ(result.verdict, Verdict::kFail);
  EXPECT_FALSE(result.perplexity);
  EXPECT_EQ(example.failure.layer, 0);
  EXPECT_EQ(example.failure.step, 34);
  EXPECT_EQ(example.test.tokens(), 34);
  EXPECT_EQ(example.test.setup.heads.kv_heads, 1);
}

TEST(Memory, GivesThePapersFiguresForOpt175B) {
  constexpr Index kGiB = Index{1} << 30;
  const MemoryEstimate estimate = estimate_memory({{.layers = 96, .heads = {96, 96, 128}},
                                                   128,
                                                   2048,
                                                   {.kv = KvFormat::kF16},
                                                   325 * kGiB,
                                                   640 * kGiB});
  EXPECT_EQ(estimate.full_bytes, 1152 * kGiB);
  EXPECT_EQ(estimate.largest_full_batch, 35);
  EXPECT_EQ(estimate.cache_bytes, Index{128} * 96 * 96 * 411 * 518);
}

TEST(Report, ABudgetLargerThanItsSequenceIsNoSaving) {
  EXPECT_TRUE(contains(describe_saving(256, 1024), "25.0% of it"));
  EXPECT_TRUE(contains(describe_saving(4096, 1024), "saves nothing"));
}

TEST(Report, UsersTextStaysText) {
  const Table table{{"name"}, {{"=1+1"}, {"-2.5"}, {"a,\"b\""}, {"<b>\x01\xFF"}}};
  EXPECT_TRUE(contains(to_csv(table), "name\n'=1+1\n-2.5\n\"a,\"\"b\"\"\"\n"));
  EXPECT_TRUE(contains(to_html(table), "<td>&#60;b&#62;\uFFFD\uFFFD</td>"));
  EXPECT_EQ(Json::object({{"a\"", 1.0}, {"b", std::nan("")}, {"c", "\xFF"}}).text(),
            "{\"a\\\"\": 1.0, \"b\": \"NaN\", \"c\": \"\uFFFD\"}");

  const std::string title = "x_1 `echo a`'\n<b>";
  const std::string svg = to_svg(
      {title, 1, {{.series = {{"line", Series::Style::kLine, colour::kBlue, {{0, 0}, {1, 1}}}}}}});
  EXPECT_TRUE(contains(svg, "x_1 `echo a`\u2019 &lt;b"));
}

}  // namespace
}  // namespace scissorhands
