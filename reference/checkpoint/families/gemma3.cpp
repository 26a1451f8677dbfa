// Gemma 3's text model: Gemma 2, with norms of queries and keys in place of the cap on attention,
// and with one rotation for the layers that have a window and another for the rest.
#include "reference/checkpoint/families/config_keys.hpp"
#include "reference/checkpoint/families/gemma.hpp"
#include "reference/checkpoint/families/rope_keys.hpp"

namespace scissorhands {
namespace {

RopeConfig read_rope_of_kind(const RopeKeys& keys, const ModelConfig& model) {
  if (keys.turns_off_truncation()) refuse_as_missing(keys["truncate"]);
  return read_rope(keys, model);
}

void read_gemma3(const JsonValue& json, ModelConfig& model) {
  read_gemma(json, 131072, json["sliding_window_pattern"].integer_or(6, 1), model);
  model.normalises_heads = true;
  model.logit_softcap = read_softcap(json, "final_logit_softcapping", 0);
  if (const JsonValue cap = json["attn_logit_softcapping"])
    cap.refuse("is not a setting of this family, and programs differ on whether to obey it");

  const JsonValue kinds = json["rope_parameters"];
  for (const char* key : {"rope_type", "type", "rope_theta"}) {
    if (kinds[key]) kinds[key].refuse("belongs under full_attention or sliding_attention");
  }
  const JsonValue older = json["rope_scaling"];
  if (older["type"] && !older["rope_type"])
    older["type"].refuse("is ignored by transformers in this family; call it rope_type");
  const JsonValue share = json["partial_rotary_factor"];
  model.rope =
      read_rope_of_kind({{older, kinds["full_attention"]}, json["rope_theta"], share, 1e6}, model);
  model.windowed_rope =
      read_rope_of_kind({{kinds["sliding_attention"]}, json["rope_local_base_freq"], share}, model);
}

}  // namespace

const Family& gemma3_family() {
  static const Family family{.model_type = "gemma3_text",
                             .read_config = read_gemma3,
                             .names = gemma2_family().names,
                             .has_windows = true};
  return family;
}

}  // namespace scissorhands
