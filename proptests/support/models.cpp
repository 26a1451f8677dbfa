#include "proptests/support/models.hpp"

#include <fmt/core.h>

#include "oracle/compare/model_comparison.hpp"
#include "reference/base/random.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {

Path family_folder(const std::string& name) { return source_path("data/golden/families/" + name); }

std::vector<std::string> family_names() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(family_folder("")))
    names.insert(entry.path().filename());
  return {names.begin(), names.end()};
}

Checkpoint load_family(const std::string& name) {
  return load_checkpoint(ModelFiles::in_folder(family_folder(name)));
}

std::vector<Token> golden_tokens(const std::string& name) {
  const TensorFile golden = read_safetensors(family_folder(name) / "expected.safetensors");
  const std::vector<double> ids = golden.tensors.at("tokens").values();
  return {ids.begin(), ids.end()};
}

Path write_wide_llama(const Scratch& scratch, double embedding_deviation) {
  constexpr Index kWidth = 192;
  constexpr Index kInner = 136;
  Random random{7};
  std::vector<NamedTensor> tensors;
  const auto add = [&](const std::string& name, const Shape& shape, double mean, double deviation) {
    std::vector<double> values(element_count(shape).value_or(0));
    for (double& value : values) value = mean + deviation * random.normal();
    tensors.push_back({name + ".weight", "F32", shape, encode_all(values, FloatType::kF32)});
  };
  add("embed_tokens", {700, kWidth}, 0, embedding_deviation);
  add("lm_head", {700, kWidth}, 0, 0.2);
  add("norm", {kWidth}, 1, 0.2);
  for (const std::string layer : {"layers.0.", "layers.1."}) {
    for (const char* name : {"input_layernorm", "post_attention_layernorm"}) {
      add(layer + name, {kWidth}, 1, 0.2);
    }
    for (const auto& [name, shape] :
         std::map<std::string, Shape>{{"self_attn.q_proj", {kWidth, kWidth}},
                                      {"self_attn.k_proj", {64, kWidth}},
                                      {"self_attn.v_proj", {64, kWidth}},
                                      {"self_attn.o_proj", {kWidth, kWidth}},
                                      {"mlp.gate_proj", {kInner, kWidth}},
                                      {"mlp.up_proj", {kInner, kWidth}},
                                      {"mlp.down_proj", {kWidth, kInner}}}) {
      add(layer + name, shape, 0, 0.1);
    }
  }
  scratch.write("model.safetensors", to_safetensors(tensors, {}));
  scratch.write("config.json",
                R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 192,
                    "num_attention_heads": 3, "num_key_value_heads": 1, "intermediate_size": 136,
                    "vocab_size": 700, "max_position_embeddings": 64, "hidden_act": "gelu",
                    "rms_norm_eps": 1e-6})");
  return scratch.path();
}

CacheRequest small_cache(KvFormat kv) {
  return {.budget = Budget::of_tokens(7), .window = 6, .recent = 2, .kv = kv};
}

Comparison compare_on(Subject& subject, const Path& folder, const ComparisonRequest& request,
                      Index tokens) {
  const ModelFiles files = ModelFiles::in_folder(folder);
  const Checkpoint model = load_checkpoint(files);
  Random random{1};
  std::vector<Document> documents{Document(tokens)};
  for (Token& token : documents[0])
    token = static_cast<Token>(random.below(model.config.vocabulary));
  return compare_model(subject, files, model, cut_windows(documents, {30}, model.config), request);
}

Comparison compare_on(const std::string& subject, const Path& folder,
                      const ComparisonRequest& request) {
  Subject opened = Subject::open(subject, Seconds(300));
  return compare_on(opened, folder, request);
}

std::string outcome_of(const Comparison& result) {
  if (result.verdict == Verdict::kPass) return "pass";
  const Failure failure = result.failure.value_or(Failure{});
  return fmt::format("{} {}: {}{}", name(result.verdict), failure.stage.value_or(""),
                     failure.message, result.reason);
}

}  // namespace scissorhands
