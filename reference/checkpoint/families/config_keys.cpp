#include "reference/checkpoint/families/config_keys.hpp"

#include <fmt/core.h>

namespace scissorhands {
namespace {

// Far beyond any model, and small enough that no product of sizes overflows.
constexpr Index kLargestSize = Index{1} << 22;
constexpr Index kMostHeadsOrLayers = 4096;

double positive(const JsonValue& value) {
  if (value.real() <= 0) value.refuse("must be above zero");
  return value.real();
}

}  // namespace

Index size_of(const JsonValue& value) { return value.integer(1, kLargestSize); }
Index count_of(const JsonValue& value) { return value.integer(1, kMostHeadsOrLayers); }
Index size_or(const JsonValue& value, Index fallback) { return value ? size_of(value) : fallback; }

double positive_or(const JsonValue& value, double fallback) {
  return value ? positive(value) : fallback;
}

void refuse_if_true(const JsonValue& value) {
  if (value.boolean_or(false)) value.refuse("is not implemented; use a model without it");
}

Activation read_activation(const JsonValue& value, const std::string& fallback) {
  using enum Activation;
  constexpr std::array<std::string_view, 6> kNames{
      "gelu_new", "gelu_pytorch_tanh", "gelu", "relu", "silu", "swish"};
  constexpr std::array kKinds{kGeluTanh, kGeluTanh, kGeluErf, kRelu, kSilu, kSilu};
  return kKinds[parse_choice(value.string_or(fallback), value.where(), kNames)];
}

HeadShape even_heads(const JsonValue& count, Index width) {
  const Index heads = count_of(count);
  if (width % heads != 0) count.refuse(fmt::format("must divide the width, {}", width));
  return {heads, heads, width / heads};
}

RopeConfig read_rope(const JsonValue& json) {
  RopeConfig rope;
  for (const JsonValue& place : {json, json["rope_parameters"], json["rope_scaling"]}) {
    rope.theta = positive_or(place["rope_theta"], rope.theta);
    if (place["partial_rotary_factor"].real_or(1) != 1) {
      place["partial_rotary_factor"].refuse("is not implemented; use a model without it");
    }
  }
  const JsonValue scaling = json["rope_scaling"] ? json["rope_scaling"] : json["rope_parameters"];
  const JsonValue type = scaling["rope_type"] ? scaling["rope_type"] : scaling["type"];
  constexpr std::array<std::string_view, 3> kTypes{"default", "linear", "llama3"};
  rope.scaling = parse_enum<RopeConfig::Scaling>(type.string_or("default"), type.where(), kTypes);
  if (rope.scaling != RopeConfig::Scaling::kNone) rope.factor = positive(scaling["factor"]);
  if (rope.scaling == RopeConfig::Scaling::kLlama3) {
    rope.low_frequency_factor = positive(scaling["low_freq_factor"]);
    rope.high_frequency_factor = positive(scaling["high_freq_factor"]);
    rope.original_context = positive(scaling["original_max_position_embeddings"]);
    if (rope.high_frequency_factor <= rope.low_frequency_factor) {
      scaling["high_freq_factor"].refuse("must be above low_freq_factor");
    }
  }
  return rope;
}

HeadShape read_grouped_heads(const JsonValue& json, Index width) {
  const JsonValue queries = json["num_attention_heads"];
  const JsonValue kv = json["num_key_value_heads"];
  HeadShape heads{.query_heads = count_of(queries)};
  heads.kv_heads = kv ? count_of(kv) : heads.query_heads;
  heads.head_dim =
      json["head_dim"] ? count_of(json["head_dim"]) : even_heads(queries, width).head_dim;
  if (heads.query_heads % heads.kv_heads != 0) kv.refuse("must divide num_attention_heads");
  if (heads.head_dim % 2 != 0) json["head_dim"].refuse("must be even for rotary positions");
  return heads;
}

}  // namespace scissorhands
