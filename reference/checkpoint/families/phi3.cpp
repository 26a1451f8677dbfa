// Phi-3 and Phi-4: Llama with fused weights, and perhaps LongRoPE, partial rotation and a window.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"
#include "reference/checkpoint/families/window_keys.hpp"

namespace scissorhands {
namespace {

void read_phi3(const JsonValue& json, ModelConfig& model) {
  read_like_llama(json, {.context = 4096, .epsilon = 1e-5}, model);
  RopeKeys keys = usual_rope_keys(json);
  keys.may_be_partial = keys.has_old_names = true;
  keys.original_context = keys.original_context.value_or(4096);
  model.rope = read_rope(keys, model);
  if (const Index width = read_window_width(json, 0))
    model.sliding_windows.assign(model.layers, width);
}

WeightNames phi3_names() {
  WeightNames names = llama_family().names;
  names.fused_qkv = "self_attn.qkv_proj";
  names.fused_gate_up = "mlp.gate_up_proj";
  return names;
}

}  // namespace

const Family& phi3_family() {
  static const Family family{
      .model_type = "phi3", .read_config = read_phi3, .names = phi3_names(), .has_windows = true};
  return family;
}

}  // namespace scissorhands
