// Readers for the keys that several families have. Each throws an InputError that names the key.
#pragma once

#include "reference/checkpoint/families/family.hpp"

namespace scissorhands {

Index size_of(const JsonValue& value);
Index size_or(const JsonValue& value, Index fallback);
/// Reads a number of heads or of layers.
Index count_of(const JsonValue& value);
double positive(const JsonValue& value);
double positive_or(const JsonValue& value, double fallback);
/// Null means no cap, which is 0, and a key that is left out means the family's own.
double read_softcap(const JsonValue& json, std::string_view key, double if_absent);
/// Whether a switch that is on by default has been turned off. To transformers, null is off too.
bool is_turned_off(const JsonValue& json, std::string_view key);
[[noreturn]] void refuse_as_missing(const JsonValue& value);
/// Refuses a switch that is on but is not implemented.
void refuse_if_true(const JsonValue& value);

Activation read_activation(const JsonValue& value, const std::string& fallback);
/// As many KV heads as query heads, which divide the width between them.
HeadShape even_heads(const JsonValue& count, Index width);

/// What transformers takes for the keys that a config of this family leaves out.
struct LlamaDefaults {
  Index context = 2048;
  Index kv_heads = 0;  ///< 0 for as many as there are query heads
  Index head_dim = 0;  ///< 0 for the width over the query heads
  double epsilon = 1e-6;
  const char* activation_key = "hidden_act";
  const char* activation = "silu";
};

HeadShape read_grouped_heads(const JsonValue& json, Index width, const LlamaDefaults& defaults);
/// Reads the sizes of a model with RMS norms, a gated MLP, no biases and a head of its own.
void read_like_llama(const JsonValue& json, const LlamaDefaults& defaults, ModelConfig& model);

}  // namespace scissorhands
