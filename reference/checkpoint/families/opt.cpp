// OPT: learned positions that begin at row 2, and norms before or after each residual sum.
#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

void read_opt(const JsonValue& json, ModelConfig& model) {
  model.context = json["max_position_embeddings"].integer_or(2048, 2);
  model.layers = count_of(json["num_hidden_layers"]);
  model.width = size_of(json["hidden_size"]);
  model.embedding_width = size_or(json["word_embed_proj_dim"], model.width);
  model.mlp_width = size_of(json["ffn_dim"]);
  model.heads = even_heads(json["num_attention_heads"], model.width);
  model.position_offset = 2;
  model.norm_has_weights = json["layer_norm_elementwise_affine"].boolean_or(true);
  model.norm_first = json["do_layer_norm_before"].boolean_or(true);
  model.final_norm = model.norm_first && !json["_remove_final_layer_norm"].boolean_or(false);
  model.activation = read_activation(json["activation_function"], "relu");
  model.qkv_bias = model.output_bias = model.mlp_bias = json["enable_bias"].boolean_or(true);
}

}  // namespace

const Family& opt_family() {
  static const Family family{.model_type = "opt",
                             .read_config = read_opt,
                             .names = {.tokens = "decoder.embed_tokens.weight",
                                       .positions = "decoder.embed_positions.weight",
                                       .project_in = "decoder.project_in",
                                       .project_out = "decoder.project_out",
                                       .final_norm = "decoder.final_layer_norm",
                                       .layers = "decoder.layers.",
                                       .attention_norm = "self_attn_layer_norm",
                                       .output = "self_attn.out_proj",
                                       .mlp_norm = "final_layer_norm",
                                       .up = "fc1",
                                       .down = "fc2"}};
  return family;
}

}  // namespace scissorhands
