// Mistral: Llama, with a sliding window in every layer, or in those that layer_types names.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

void read_mistral(const JsonValue& json, ModelConfig& model) {
  read_like_llama(json, {.context = 131072, .kv_heads = 8}, model);
  model.rope = read_rope(usual_rope_keys(json), model);
  const Index width = read_window_width(json, 4096);
  read_windows(json, width, [&](Index /*layer*/) { return width > 0; }, model);
}

}  // namespace

const Family& mistral_family() {
  static const Family family{.model_type = "mistral",
                             .read_config = read_mistral,
                             .names = llama_family().names,
                             .has_windows = true};
  return family;
}

// transformers saves a Mistral that has layer_types under this name.
const Family& ministral_family() {
  static const Family family{.model_type = "ministral",
                             .read_config = read_mistral,
                             .names = llama_family().names,
                             .has_windows = true};
  return family;
}

}  // namespace scissorhands
