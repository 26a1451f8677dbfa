#include "reference/checkpoint/families/config_keys.hpp"

#include <fmt/core.h>

namespace scissorhands {
namespace {

// Far beyond any model, and small enough that no product of sizes overflows.
constexpr Index kLargestSize = Index{1} << 22;
constexpr Index kMostHeadsOrLayers = 4096;

}  // namespace

double positive(const JsonValue& value) {
  if (value.real() <= 0) value.refuse("must be above zero");
  return value.real();
}

Index size_of(const JsonValue& value) { return value.integer(1, kLargestSize); }
Index count_of(const JsonValue& value) { return value.integer(1, kMostHeadsOrLayers); }
Index size_or(const JsonValue& value, Index fallback) { return value ? size_of(value) : fallback; }

double positive_or(const JsonValue& value, double fallback) {
  return value ? positive(value) : fallback;
}

double read_softcap(const JsonValue& json, std::string_view key, double if_absent) {
  return positive_or(json[key], json.contains(key) ? 0 : if_absent);
}

bool is_turned_off(const JsonValue& json, std::string_view key) {
  return json.contains(key) && !json[key].boolean_or(false);
}

void refuse_as_missing(const JsonValue& value) {
  value.refuse("is not implemented; use a model without it");
}

void refuse_if_true(const JsonValue& value) {
  if (value.boolean_or(false)) refuse_as_missing(value);
}

Activation read_activation(const JsonValue& value, const std::string& fallback) {
  using enum Activation;
  constexpr std::array<std::string_view, 7> kNames{
      "gelu_new", "gelu_pytorch_tanh", "gelu_fast", "gelu", "relu", "silu", "swish"};
  constexpr std::array kKinds{kGeluTanh, kGeluTanh, kGeluTanh, kGeluErf, kRelu, kSilu, kSilu};
  return kKinds[parse_choice(value.string_or(fallback), value.where(), kNames)];
}

HeadShape even_heads(const JsonValue& count, Index width) {
  const Index heads = count_of(count);
  if (width % heads != 0) count.refuse(fmt::format("must divide the width, {}", width));
  return {heads, heads, width / heads};
}

HeadShape read_grouped_heads(const JsonValue& json, Index width, const LlamaDefaults& defaults) {
  const JsonValue queries = json["num_attention_heads"];
  const JsonValue kv = json["num_key_value_heads"];
  HeadShape heads{.query_heads = count_of(queries)};
  const bool takes_default = defaults.kv_heads > 0 && !json.contains("num_key_value_heads");
  heads.kv_heads = kv ? count_of(kv) : takes_default ? defaults.kv_heads : heads.query_heads;
  heads.head_dim = json["head_dim"]        ? count_of(json["head_dim"])
                   : defaults.head_dim > 0 ? defaults.head_dim
                                           : even_heads(queries, width).head_dim;
  if (heads.query_heads % heads.kv_heads != 0)
    kv.refuse(fmt::format("is {}, and must divide num_attention_heads", heads.kv_heads));
  return heads;
}

void read_like_llama(const JsonValue& json, const LlamaDefaults& defaults, ModelConfig& model) {
  model.context = json["max_position_embeddings"].integer_or(defaults.context, 2);
  model.layers = count_of(json["num_hidden_layers"]);
  model.width = model.embedding_width = size_of(json["hidden_size"]);
  model.mlp_width = size_of(json["intermediate_size"]);
  model.heads = read_grouped_heads(json, model.width, defaults);
  model.norm = NormKind::kRms;
  model.norm_epsilon = positive_or(json["rms_norm_eps"], defaults.epsilon);
  model.activation = read_activation(json[defaults.activation_key], defaults.activation);
  model.gated_mlp = true;
  model.qkv_bias = model.output_bias = model.mlp_bias = model.tied_head = false;
}

}  // namespace scissorhands
