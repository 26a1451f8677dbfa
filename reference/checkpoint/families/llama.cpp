// Llama: rotary positions, RMS norms, a gated MLP, and query heads in groups.
#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

void read_llama(const JsonValue& json, ModelConfig& model) {
  refuse_if_true(json["use_sliding_window"]);
  refuse_if_true(json["rope_interleaved"]);
  refuse_if_true(json["use_mrope"]);
  if (json["layer_types"]) {
    for (const JsonValue& type : json["layer_types"].elements()) {
      if (type.string() != "full_attention") type.refuse("only full_attention is implemented");
    }
  }
  model.context = json["max_position_embeddings"].integer_or(2048, 2);
  model.layers = count_of(json["num_hidden_layers"]);
  model.width = model.embedding_width = size_of(json["hidden_size"]);
  model.mlp_width = size_of(json["intermediate_size"]);
  model.heads = read_grouped_heads(json, model.width);
  model.rope = read_rope(json);
  model.norm = NormKind::kRms;
  model.norm_epsilon = positive_or(json["rms_norm_eps"], 1e-6);
  model.activation = read_activation(json["hidden_act"], "silu");
  model.gated_mlp = true;
  model.qkv_bias = model.output_bias = json["attention_bias"].boolean_or(false);
  model.mlp_bias = json["mlp_bias"].boolean_or(false);
  model.tied_head = false;
}

}  // namespace

const Family& llama_family() {
  static const Family family{.model_type = "llama",
                             .read_config = read_llama,
                             .names = {.tokens = "embed_tokens.weight",
                                       .final_norm = "norm",
                                       .layers = "layers.",
                                       .attention_norm = "input_layernorm",
                                       .output = "self_attn.o_proj",
                                       .mlp_norm = "post_attention_layernorm",
                                       .gate = "mlp.gate_proj",
                                       .up = "mlp.up_proj",
                                       .down = "mlp.down_proj"}};
  return family;
}

}  // namespace scissorhands
