// `check --like`: what it reads from a config, and the cases that it adds.
#include <algorithm>

#include "oracle/cases/check.hpp"
#include "oracle/cases/generators.hpp"
#include "oracle/cases/model_shape.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {
namespace {

ModelShape shape_of(std::string_view config) {
  const Scratch scratch;
  return read_model_shape(scratch.write("config.json", config));
}

/// Query heads, KV heads, and the dimensions of keys and of values.
using Sizes = std::array<Index, 4>;

std::vector<Sizes> sizes_in(std::string_view config) {
  return map_each(shape_of(config).heads, [](const ModelShape::Heads& heads) {
    return Sizes{heads.shape.query_heads, heads.shape.kv_heads, heads.shape.head_dim,
                 heads.value_dim};
  });
}

constexpr std::string_view kGemma = R"({"text_config": {"model_type": "gemma2",
    "hidden_size": 2304, "num_attention_heads": 8, "num_key_value_heads": 4,
    "sliding_window": 4096, "attn_logit_softcapping": 50.0}})";

TEST(ModelShape, ReadsTheHeadsOfEachFamily) {
  EXPECT_EQ(sizes_in(R"({"n_head": 12, "n_embd": 768})"), (std::vector<Sizes>{{12, 12, 64, 64}}));
  EXPECT_EQ(sizes_in(R"({"num_attention_heads": 71, "hidden_size": 4544, "multi_query": true})"),
            (std::vector<Sizes>{{71, 1, 64, 64}}));
  EXPECT_EQ(sizes_in(R"({"num_attention_heads": 32, "kv_channels": 128,
                         "multi_query_attention": true, "multi_query_group_num": 2})"),
            (std::vector<Sizes>{{32, 2, 128, 128}}));
  EXPECT_EQ(sizes_in(R"({"n_heads": 48, "d_model": 6144, "attn_config": {"kv_n_heads": 8}})"),
            (std::vector<Sizes>{{48, 8, 128, 128}}));
  EXPECT_EQ(sizes_in(kGemma), (std::vector<Sizes>{{8, 4, 256, 256}}));
  EXPECT_EQ(sizes_in(R"({"num_attention_heads": 16, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
                         "qk_nope_head_dim": 128, "v_head_dim": 128})"),
            (std::vector<Sizes>{{16, 1, 576, 512}, {16, 16, 192, 128}}));
}

TEST(ModelShape, IgnoresAWindowThatIsSwitchedOff) {
  EXPECT_EQ(shape_of(R"({"n_head": 2, "n_embd": 8, "sliding_window": 9,
                         "use_sliding_window": false})")
                .sliding_window,
            0);
}

TEST(ModelShape, NamesWhatAConfigLacks) {
  EXPECT_TRUE(refuses([] { shape_of(R"({"hidden_size": 8})"); }, "num_attention_heads"));
  EXPECT_TRUE(refuses([] { shape_of(R"({"n_head": 4, "num_kv_heads": 3, "n_embd": 8})"); },
                      "do not divide"));
}

TEST(ModelShape, AddsCasesWithItsHeadsAndFeaturesAndKeepsTheOthers) {
  const Support support = Subject::open(toy_subject("attend")).info().support;
  Index most_other_heads = 0;
  const Generator like(support, {}, Tier::kSmall, 0, shape_of(kGemma));
  Index added = 0;
  Index hidden_by_window = 0;
  for (Index index = 0; index < 200; ++index) {
    const Plan plan = like.plan(index);
    const CacheSetup& setup = plan.setup;
    if (index % 4 != 0 || added == kCasesLikeModel) {
      most_other_heads = std::max(most_other_heads, setup.heads.kv_heads);
      continue;
    }
    ++added;
    EXPECT_EQ((Sizes{setup.heads.query_heads, setup.heads.kv_heads, setup.heads.head_dim,
                     setup.value_dim()}),
              (Sizes{8, 4, 256, 256}));
    EXPECT_EQ(setup.attention.softcap, 50);
    if (setup.attention.sliding_window == 4096 && plan.longest_row() > 4096) ++hidden_by_window;
  }
  EXPECT_GT(hidden_by_window, 0);
  EXPECT_EQ(most_other_heads, 32);
}

TEST(ModelShape, ThatIsWideStillGetsLongRows) {
  const Support support = Subject::open(toy_subject("attend")).info().support;
  const ModelShape wide = shape_of(R"({"num_attention_heads": 32, "hidden_size": 4096})");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Generator like(support, {}, Tier::kSmall, seed, wide);
    const auto longest = [&](Index turn) { return like.plan(4 * turn).longest_row(); };
    EXPECT_GT(std::ranges::max(map_each(consecutive(0, kCasesLikeModel), longest)), 8192);
  }
}

TEST(ModelShape, WhoseHeadsTheSubjectDoesNotTakeIsNotAPass) {
  Subject subject = Subject::open(toy_subject("attend-plain"));
  const CheckResult result = check(subject, {.like = shape_of(kGemma)});
  EXPECT_EQ(result.verdict, Verdict::kUnsupported);
  EXPECT_TRUE(contains(result.reason, "the model's shape"));
}

}  // namespace
}  // namespace scissorhands
