// Qwen2: Llama, with a bias on q, k and v and on nothing else.
#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

void read_qwen2(const JsonValue& json, ModelConfig& model) {
  llama_family().read_config(json, model);
  model.context = json["max_position_embeddings"].integer_or(32768, 2);
  model.qkv_bias = true;
  model.output_bias = model.mlp_bias = false;
}

}  // namespace

const Family& qwen2_family() {
  static const Family family{
      .model_type = "qwen2", .read_config = read_qwen2, .names = llama_family().names};
  return family;
}

}  // namespace scissorhands
