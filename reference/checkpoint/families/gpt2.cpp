// GPT-2: learned positions, and Conv1D layers that hold q, k and v in one weight.
#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

void read_gpt2(const JsonValue& json, ModelConfig& model) {
  refuse_if_true(json["add_cross_attention"]);
  // transformers also takes the names that other families use, and those win.
  const auto either = [&](const char* usual, const char* own) {
    return json[usual] ? json[usual] : json[own];
  };
  model.context = either("max_position_embeddings", "n_positions").integer_or(1024, 2);
  model.layers = count_of(either("num_hidden_layers", "n_layer"));
  model.width = model.embedding_width = size_of(either("hidden_size", "n_embd"));
  model.mlp_width = size_or(json["n_inner"], 4 * model.width);
  model.heads = even_heads(either("num_attention_heads", "n_head"), model.width);
  model.norm_epsilon = positive_or(json["layer_norm_epsilon"], 1e-5);
  model.activation = read_activation(json["activation_function"], "gelu_new");
  model.scale_by_head_dim = json["scale_attn_weights"].boolean_or(true);
  model.scale_by_layer = json["scale_attn_by_inverse_layer_idx"].boolean_or(false);
}

}  // namespace

const Family& gpt2_family() {
  static const Family family{.model_type = "gpt2",
                             .read_config = read_gpt2,
                             .names = {.prefix = "transformer.",
                                       .tokens = "wte.weight",
                                       .positions = "wpe.weight",
                                       .final_norm = "ln_f",
                                       .layers = "h.",
                                       .attention_norm = "ln_1",
                                       .fused_qkv = "attn.c_attn",
                                       .output = "attn.c_proj",
                                       .mlp_norm = "ln_2",
                                       .up = "mlp.c_fc",
                                       .down = "mlp.c_proj"},
                             .stores_transposed = true};
  return family;
}

}  // namespace scissorhands
