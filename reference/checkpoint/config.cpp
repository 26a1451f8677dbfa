#include "reference/checkpoint/config.hpp"

#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

const Family& family_of(const JsonValue& model_type) {
  std::vector<std::string_view> names;
  names.reserve(kFamilies.size());
  for (const auto family : kFamilies) names.push_back(family().model_type);
  return kFamilies[parse_choice(model_type.string(), model_type.where(), names)]();
}

std::vector<Token> end_tokens_of(const JsonValue& json) {
  const JsonValue ids = json["eos_token_id"];
  std::vector<Token> tokens;
  for (const JsonValue& id : ids.is_array() ? ids.elements() : std::vector{ids}) {
    if (id) tokens.push_back(static_cast<Token>(id.integer(-1)));
  }
  return tokens;
}

}  // namespace

Index ModelConfig::parameter_count() const {
  const Index per_norm = !norm_has_weights ? 0 : norm == NormKind::kLayer ? 2 * width : width;
  const Index qkv_width = heads.query_width() + 2 * heads.kv_width();
  const Index up_width = (gated_mlp ? 2 : 1) * mlp_width;
  const Index matrices = width * (qkv_width + heads.query_width() + up_width + mlp_width);
  const Index biases =
      (qkv_bias ? qkv_width : 0) + (output_bias ? width : 0) + (mlp_bias ? up_width + width : 0);
  return layers * (matrices + biases + 2 * per_norm) + (final_norm ? per_norm : 0) +
         (tied_head ? 1 : 2) * vocabulary * embedding_width +
         (rope ? 0 : (context + position_offset) * width) +
         (embedding_width == width ? 0 : 2 * embedding_width * width);
}

ModelConfig read_config(const Path& path) {
  const JsonValue json = JsonValue::read(path);
  ModelConfig model{.family = &family_of(json["model_type"])};
  for (const char* key : {"quantization_config", "quantization"}) {
    if (json[key]) json[key].refuse("is not implemented; use the unquantised checkpoint");
  }
  model.vocabulary = size_of(json["vocab_size"]);
  model.family->read_config(json, model);
  model.tied_head = json["tie_word_embeddings"].boolean_or(model.tied_head);
  model.end_tokens = end_tokens_of(json);
  return model;
}

std::vector<Token> read_end_tokens(const Path& path) {
  return end_tokens_of(JsonValue::read(path));
}

}  // namespace scissorhands
