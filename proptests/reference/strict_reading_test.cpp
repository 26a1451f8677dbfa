// A config or a file of weights that could be read in two ways is refused, with the key's name.
#include "proptests/support/models.hpp"
#include "reference/base/json.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {
namespace {

/// A config of this family with the sizes that every family needs, and with these further keys.
ModelConfig config_with(const std::string& family, const std::string& keys) {
  return read_config(JsonValue::parse(
      R"({"model_type": ")" + family + R"(", "vocab_size": 8, "num_hidden_layers": 2, "n_layer": 3,
          "hidden_size": 512, "n_embd": 64, "intermediate_size": 8, "ffn_dim": 8, "n_head": 4,
          "num_attention_heads": 32)" +
          (keys.empty() ? "" : ", ") + keys + "}",
      "config.json"));
}

testing::AssertionResult refuses_keys(const std::string& family, const std::string& keys,
                                      std::string_view fragment) {
  return refuses([&] { config_with(family, keys); }, fragment) << " for " << family;
}

/// Loads a tiny checkpoint with one more tensor, which is a copy of its tensor `twin`.
Checkpoint load_with_copy(const std::string& family, const std::string& twin,
                          const std::string& name) {
  const TensorFile file = read_safetensors(family_folder(family) / "model.safetensors");
  std::vector<NamedTensor> tensors;
  for (const auto& [key, tensor] : file.tensors) {
    tensors.push_back({key, "F32", tensor.shape, encode_all(tensor.values(), FloatType::kF32)});
    if (key == twin) tensors.push_back({name, "F32", tensor.shape, tensors.back().bytes});
  }
  const Scratch scratch;
  scratch.copy(family_folder(family));
  scratch.write("model.safetensors", to_safetensors(tensors, {}));
  return load_checkpoint(ModelFiles::in_folder(scratch.path()));
}

TEST(StrictConfig, NoFamilyRunsWhatIsNotCausal) {
  for (const char* family : {"gpt2", "opt", "llama", "qwen2", "qwen3", "mistral", "ministral",
                             "gemma2", "gemma3_text", "phi3", "gpt_neox"}) {
    EXPECT_EQ(config_with(family, R"("is_causal": true)").layers, 2);
    EXPECT_TRUE(refuses_keys(family, R"("is_causal": false)", "is_causal"));
    EXPECT_TRUE(refuses_keys(family, R"("is_causal": null)", "is_causal"));
    EXPECT_TRUE(
        refuses_keys(family, R"("transformers_weights": "b.safetensors")", "other weights"));
    EXPECT_TRUE(refuses_keys(family, R"("use_bidirectional_attention": true)", "bidirectional"));
    EXPECT_TRUE(refuses_keys(family, R"("attention_chunk_size": 8)", "attention_chunk_size"));
  }
}

TEST(StrictConfig, AWindowNeedsAFamilyThatHasWindows) {
  for (const char* family : {"gpt2", "opt", "llama", "gpt_neox"}) {
    EXPECT_EQ(config_with(family, R"("sliding_window": null)").narrowest_window(), 0);
    EXPECT_TRUE(refuses_keys(family, R"("sliding_window": 8)", "sliding_window"));
  }
  const std::string mixed = R"("layer_types": ["full_attention", "sliding_attention"])";
  EXPECT_TRUE(refuses_keys("llama", mixed, "layer_types"));
  EXPECT_TRUE(refuses_keys("phi3", mixed + R"(, "sliding_window": 8)", "layer_types"));
  EXPECT_TRUE(refuses_keys("qwen2", mixed, "sliding_window"));
  EXPECT_TRUE(refuses_keys("gemma2", R"("layer_types": ["full_attention"])", "for 2 layers"));
}

TEST(StrictConfig, AKeyThatIsLeftOutIsNotOneThatIsNull) {
  EXPECT_EQ(config_with("mistral", "").sliding_windows, (std::vector<Index>{4096, 4096}));
  EXPECT_EQ(config_with("mistral", R"("sliding_window": null)").narrowest_window(), 0);
  EXPECT_EQ(config_with("mistral", "").heads.kv_heads, 8);
  EXPECT_EQ(config_with("mistral", R"("num_key_value_heads": null)").heads.kv_heads, 32);
  EXPECT_EQ(config_with("gemma2", "").attention_softcap, 50);
  EXPECT_EQ(config_with("gemma2", R"("attn_logit_softcapping": null)").attention_softcap, 0);
  EXPECT_EQ(config_with("gemma2", "").heads.head_dim, 256);
  EXPECT_EQ(config_with("qwen3", "").heads.head_dim, 128);
  const auto truncates = [](const std::string& keys) {
    const ModelConfig model =
        config_with("llama", R"("rope_scaling": {"type": "yarn")" + keys + "}");
    return model.rope.value_or(RopeConfig{}).blends_whole_pairs;
  };
  EXPECT_TRUE(truncates(""));
  EXPECT_FALSE(truncates(R"(, "truncate": null)"));
}

TEST(StrictConfig, TheUsualNamesOfSizesWinOverThoseOfGpt2) {
  const ModelConfig model =
      config_with("gpt2", R"("n_positions": 9, "max_position_embeddings": 7)");
  EXPECT_EQ(model.context, 7);
  EXPECT_EQ(model.layers, 2);
  EXPECT_EQ(model.width, 512);
  EXPECT_EQ(model.heads.query_heads, 32);
}

TEST(StrictConfig, RotationsThatProgramsReadDifferentlyAreRefused) {
  EXPECT_TRUE(refuses_keys("llama", R"("partial_rotary_factor": 0.5)", "partial_rotary_factor"));
  EXPECT_TRUE(refuses_keys("gpt_neox", R"("rotary_pct": 0.2)", "even number"));
  EXPECT_TRUE(refuses_keys("qwen3", R"("rope_parameters": {"full_attention": {}})", "gemma3_text"));
  EXPECT_TRUE(refuses_keys("gemma3_text", R"("rope_parameters": {"rope_theta": 9})", "rope_theta"));
  EXPECT_TRUE(refuses_keys("gemma3_text", R"("rope_scaling": {"type": "linear", "factor": 8})",
                           "rope_type"));
  EXPECT_TRUE(refuses_keys("gemma3_text", R"("attn_logit_softcapping": 50)", "softcapping"));
  EXPECT_TRUE(refuses_keys(
      "phi3", R"("rope_scaling": {"type": "su", "short_factor": [1], "long_factor": [1]})",
      "for the 8 pairs"));
}

TEST(StrictWeights, ThoseThatWouldGoUnusedAreNamed) {
  for (const auto& [name, type, unused] : {std::tuple("qwen3", "qwen3", "self_attn.k_norm.weight"),
                                           std::tuple("qwen2", "qwen2", "self_attn.k_proj.bias")}) {
    const Scratch scratch;
    scratch.copy(family_folder(name));
    scratch.edit("config.json", std::string(": \"") + type, ": \"llama");
    if (name == std::string("qwen3")) scratch.edit("config.json", "sliding_window", "unknown");
    EXPECT_TRUE(refuses([&] { load_checkpoint(ModelFiles::in_folder(scratch.path())); }, unused));
  }
  for (const char* name : {"lm_head.bias", "norm.weight", "model.layers.0.self_attn.sinks"})
    EXPECT_TRUE(refuses([&] { load_with_copy("qwen3", "model.norm.weight", name); }, name));
}

TEST(StrictWeights, KnownBuffersArePassedOver) {
  for (const char* name : {"rotary_emb.inv_freq", "masked_bias", "bias"}) {
    const Checkpoint model = load_with_copy("gpt-neox", "gpt_neox.final_layer_norm.bias",
                                            std::string("gpt_neox.layers.0.attention.") + name);
    EXPECT_EQ(model.layers.size(), 2U);
  }
}

TEST(StrictWeights, AHeadStaysTiedOnlyIfItIsTheEmbedding) {
  const Checkpoint twice = load_with_copy("qwen3", "model.embed_tokens.weight", "lm_head.weight");
  EXPECT_TRUE(twice.config.tied_head);
  EXPECT_TRUE(read_config(family_folder("llama-own-head") / "config.json").tied_head);
  EXPECT_FALSE(load_family("llama-own-head").config.tied_head);
}

}  // namespace
}  // namespace scissorhands
