// A family of models: how its config.json reads, and what it calls its weights. The mathematics is
// in ModelConfig alone. Each family has a file in this folder.
#pragma once

#include <array>

#include "reference/base/json.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// As transformers names the weights. A name is null where the family has no such weight.
struct WeightNames {
  const char* prefix = "model.";  ///< a file may have it before each name, or not
  const char* tokens = nullptr;
  const char* positions = nullptr;
  const char* project_in = nullptr;
  const char* project_out = nullptr;
  const char* final_norm = nullptr;
  const char* head = "lm_head.weight";
  const char* layers = nullptr;  ///< the layer's number and a dot follow it, and then one of these:
  const char* attention_norm = nullptr;
  const char* fused_qkv = nullptr;  ///< in place of the next three
  const char* query = "self_attn.q_proj";
  const char* key = "self_attn.k_proj";
  const char* value = "self_attn.v_proj";
  const char* query_norm = "self_attn.q_norm";
  const char* key_norm = "self_attn.k_norm";
  const char* output = nullptr;
  const char* attended_norm = nullptr;
  const char* mlp_norm = nullptr;
  const char* fused_gate_up = nullptr;  ///< in place of the next two
  const char* gate = nullptr;
  const char* up = nullptr;
  const char* down = nullptr;
  const char* fed_forward_norm = nullptr;
};

struct Family {
  std::string_view model_type;  ///< as in config.json
  /// Reads all of a config but the keys that every family shares.
  void (*read_config)(const JsonValue& json, ModelConfig& model) = nullptr;
  WeightNames names;
  bool stores_transposed = false;  ///< a linear layer's weight is [in, out]
  bool interleaves_qkv = false;    ///< the fused weight has q, k and v of one head, then the next's
  bool has_windows = false;        ///< its config may have a sliding_window
};

const Family& gpt2_family();
const Family& opt_family();
const Family& llama_family();
const Family& qwen2_family();
const Family& qwen3_family();
const Family& mistral_family();
const Family& ministral_family();
const Family& gemma2_family();
const Family& gemma3_family();
const Family& phi3_family();
const Family& gpt_neox_family();

inline constexpr std::array kFamilies{
    gpt2_family,      opt_family,    llama_family,  qwen2_family, qwen3_family,   mistral_family,
    ministral_family, gemma2_family, gemma3_family, phi3_family,  gpt_neox_family};

}  // namespace scissorhands
