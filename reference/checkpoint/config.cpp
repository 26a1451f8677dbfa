#include "reference/checkpoint/config.hpp"

#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

const Family& family_of(const JsonValue& model_type) {
  std::vector<std::string_view> names;
  names.reserve(kFamilies.size());
  for (const auto family : kFamilies) names.push_back(family().model_type);
  return kFamilies[parse_choice(model_type.string(), model_type.where(), names)]();
}

std::vector<Token> end_tokens_of(const JsonValue& json) {
  const JsonValue ids = json["eos_token_id"];
  std::vector<Token> tokens;
  for (const JsonValue& id : ids.is_array() ? ids.elements() : std::vector{ids}) {
    if (id) tokens.push_back(static_cast<Token>(id.integer(-1)));
  }
  return tokens;
}

/// transformers obeys these keys in the config of any family.
void refuse_what_no_family_has(const JsonValue& json) {
  for (const char* key : {"quantization_config", "quantization"}) {
    if (json[key]) json[key].refuse("is not implemented; use the unquantised checkpoint");
  }
  for (const char* key : {"attention_chunk_size", "per_layer_config"}) {
    if (json[key] && json[key].dump() != "{}") refuse_as_missing(json[key]);
  }
  if (json["num_kv_shared_layers"].integer_or(0, 0) > 0)
    refuse_as_missing(json["num_kv_shared_layers"]);
  if (const JsonValue file = json["transformers_weights"];
      file.string_or("model.safetensors") != "model.safetensors") {
    file.refuse("names other weights; call those model.safetensors, and remove this key");
  }
  constexpr std::string_view kNotCausal = "makes tokens see later ones, so there can be no cache";
  if (is_turned_off(json, "is_causal")) json["is_causal"].refuse(kNotCausal);
  if (json["use_bidirectional_attention"].boolean_or(false))
    json["use_bidirectional_attention"].refuse(kNotCausal);
}

}  // namespace

Index ModelConfig::parameter_count() const {
  const Index per_norm = !norm_has_weights ? 0 : norm == NormKind::kLayer ? 2 * width : width;
  const Index qkv_width = heads.query_width() + 2 * heads.kv_width();
  const Index up_width = (gated_mlp ? 2 : 1) * mlp_width;
  const Index matrices = width * (qkv_width + heads.query_width() + up_width + mlp_width);
  const Index biases =
      (qkv_bias ? qkv_width : 0) + (output_bias ? width : 0) + (mlp_bias ? up_width + width : 0);
  const Index norms =
      (normalises_added ? 4 : 2) * per_norm + (normalises_heads ? 2 * heads.head_dim : 0);
  return layers * (matrices + biases + norms) + (final_norm ? per_norm : 0) +
         (tied_head ? 1 : 2) * vocabulary * embedding_width +
         (rope ? 0 : (context + position_offset) * width) +
         (embedding_width == width ? 0 : 2 * embedding_width * width);
}

Index ModelConfig::narrowest_window() const {
  Index narrowest = 0;
  for (const Index window : sliding_windows) {
    if (window > 0 && (narrowest == 0 || window < narrowest)) narrowest = window;
  }
  return narrowest;
}

std::vector<std::string_view> ModelConfig::beyond_plain_decoder() const {
  using enum RopeConfig::Scaling;
  const std::initializer_list<std::pair<bool, std::string_view>> parts{
      {rope && rope->scaling == kYarn, "YaRN"},
      {rope && rope->scaling == kLongRope, "LongRoPE"},
      {rope && rope->turned != heads.head_dim, "partial rotation"},
      {windowed_rope.has_value(), "a rotation for each kind of layer"},
      {normalises_heads, "norms of queries and keys"},
      {normalises_added, "norms after attention and the MLP"},
      {gain_offset != 0, "gains stored less one"},
      {embedding_scale != 1, "scaled embeddings"},
      {logit_softcap > 0, "a soft cap on the final logits"},
      {parallel_residual, "a parallel residual"},
      {family != nullptr && family->interleaves_qkv, "q, k and v interleaved by head"}};
  std::vector<std::string_view> names;
  for (const auto& [is_there, name] : parts) {
    if (is_there) names.push_back(name);
  }
  return names;
}

ModelConfig read_config(const Path& path) { return read_config(JsonValue::read(path)); }

ModelConfig read_config(const JsonValue& json) {
  ModelConfig model{.family = &family_of(json["model_type"])};
  refuse_what_no_family_has(json);
  model.vocabulary = size_of(json["vocab_size"]);
  model.family->read_config(json, model);
  require_windows_as_read(json, model);
  model.tied_head = json["tie_word_embeddings"].boolean_or(model.tied_head);
  model.end_tokens = end_tokens_of(json);
  return model;
}

std::vector<Token> read_end_tokens(const Path& path) {
  return end_tokens_of(JsonValue::read(path));
}

}  // namespace scissorhands
