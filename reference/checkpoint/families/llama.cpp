// Llama: rotary positions, RMS norms, a gated MLP, and query heads in groups.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"

namespace scissorhands {
namespace {

void read_llama(const JsonValue& json, ModelConfig& model) {
  read_like_llama(json, {}, model);
  model.rope = read_rope(usual_rope_keys(json), model);
  model.qkv_bias = model.output_bias = json["attention_bias"].boolean_or(false);
  model.mlp_bias = json["mlp_bias"].boolean_or(false);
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
