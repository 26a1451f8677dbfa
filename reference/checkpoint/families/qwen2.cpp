// Qwen2: Llama, with a bias on q, k and v, and a window in the upper layers if that is switched on.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

void read_qwen2(const JsonValue& json, ModelConfig& model) {
  read_like_llama(json, {.context = 32768, .kv_heads = 32}, model);
  model.rope = read_rope(usual_rope_keys(json), model);
  model.qkv_bias = true;
  read_upper_windows(json, model);
}

}  // namespace

const Family& qwen2_family() {
  static const Family family{.model_type = "qwen2",
                             .read_config = read_qwen2,
                             .names = llama_family().names,
                             .has_windows = true};
  return family;
}

}  // namespace scissorhands
