// Qwen3: Qwen2, with a norm on each head's query and key in place of the biases.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

void read_qwen3(const JsonValue& json, ModelConfig& model) {
  read_like_llama(json, {.context = 32768, .kv_heads = 32, .head_dim = 128}, model);
  model.rope = read_rope(usual_rope_keys(json), model);
  model.normalises_heads = true;
  model.qkv_bias = model.output_bias = json["attention_bias"].boolean_or(false);
  read_upper_windows(json, model);
}

}  // namespace

const Family& qwen3_family() {
  static const Family family{.model_type = "qwen3",
                             .read_config = read_qwen3,
                             .names = llama_family().names,
                             .has_windows = true};
  return family;
}

}  // namespace scissorhands
