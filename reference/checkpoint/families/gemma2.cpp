// Gemma 2: norms on both sides of each block, soft caps, and a window in every other layer.
#include <cmath>

#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/gemma.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

void read_gemma2(const JsonValue& json, ModelConfig& model) {
  read_gemma(json, 8192, 2, model);
  model.rope = read_rope(usual_rope_keys(json), model);
  model.attention_softcap = read_softcap(json, "attn_logit_softcapping", 50);
  model.logit_softcap = read_softcap(json, "final_logit_softcapping", 30);
}

WeightNames gemma_names() {
  WeightNames names = llama_family().names;
  names.attended_norm = "post_attention_layernorm";
  names.mlp_norm = "pre_feedforward_layernorm";
  names.fed_forward_norm = "post_feedforward_layernorm";
  return names;
}

}  // namespace

void read_gemma(const JsonValue& json, Index default_context, Index period, ModelConfig& model) {
  read_like_llama(json,
                  {.context = default_context,
                   .kv_heads = 4,
                   .head_dim = 256,
                   .activation_key = "hidden_activation",
                   .activation = "gelu_pytorch_tanh"},
                  model);
  model.embedding_scale = std::sqrt(static_cast<double>(model.width));
  model.gain_offset = 1;
  model.normalises_added = model.tied_head = true;
  model.qkv_bias = model.output_bias = json["attention_bias"].boolean_or(false);
  model.query_scalar = positive_or(json["query_pre_attn_scalar"], 256);
  const auto slides = [&](Index layer) { return (layer + 1) % period != 0; };
  read_windows(json, read_window_width(json, 4096), slides, model);
}

const Family& gemma2_family() {
  static const Family family{.model_type = "gemma2",
                             .read_config = read_gemma2,
                             .names = gemma_names(),
                             .has_windows = true};
  return family;
}

}  // namespace scissorhands
