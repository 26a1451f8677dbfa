// GPT-NeoX and Pythia: partial rotation, and attention side by side with the MLP.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"

namespace scissorhands {
namespace {

void read_gpt_neox(const JsonValue& json, ModelConfig& model) {
  model.context = json["max_position_embeddings"].integer_or(2048, 2);
  model.layers = count_of(json["num_hidden_layers"]);
  model.width = model.embedding_width = size_of(json["hidden_size"]);
  model.mlp_width = size_of(json["intermediate_size"]);
  model.heads = even_heads(json["num_attention_heads"], model.width);
  if (size_or(json["head_dim"], model.heads.head_dim) != model.heads.head_dim)
    json["head_dim"].refuse("must be the width over the heads in this family");
  RopeKeys keys = usual_rope_keys(json);
  keys.theta = json["rotary_emb_base"];
  keys.share = json["rotary_pct"];
  keys.default_share = 0.25;
  keys.may_be_partial = true;
  model.rope = read_rope(keys, model);
  model.norm_epsilon = positive_or(json["layer_norm_eps"], 1e-5);
  model.activation = read_activation(json["hidden_act"], "gelu");
  model.parallel_residual = json["use_parallel_residual"].boolean_or(true);
  model.qkv_bias = model.output_bias = json["attention_bias"].boolean_or(true);
  model.tied_head = false;
}

}  // namespace

const Family& gpt_neox_family() {
  static const Family family{.model_type = "gpt_neox",
                             .read_config = read_gpt_neox,
                             .names = {.prefix = "gpt_neox.",
                                       .tokens = "embed_in.weight",
                                       .final_norm = "final_layer_norm",
                                       .head = "embed_out.weight",
                                       .layers = "layers.",
                                       .attention_norm = "input_layernorm",
                                       .fused_qkv = "attention.query_key_value",
                                       .output = "attention.dense",
                                       .mlp_norm = "post_attention_layernorm",
                                       .up = "mlp.dense_h_to_4h",
                                       .down = "mlp.dense_4h_to_h"},
                             .interleaves_qkv = true};
  return family;
}

}  // namespace scissorhands
