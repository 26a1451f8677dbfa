// A model as plain data. One forward pass serves every family by reading this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference/base/files.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

struct Family;

enum class NormKind { kLayer, kRms };
enum class Activation { kGeluTanh, kGeluErf, kRelu, kSilu };

/// Rotary position embedding. Element i turns with element i + head_dim / 2.
struct RopeConfig {
  enum class Scaling { kNone, kLinear, kLlama3 };
  double theta = 10000;
  Scaling scaling = Scaling::kNone;
  double factor = 1;
  double low_frequency_factor = 1;   ///< llama3 only
  double high_frequency_factor = 4;  ///< llama3 only
  double original_context = 0;       ///< llama3 only
};

/// The shape of one layer's attention. Query head h reads KV head h / group().
struct HeadShape {
  Index query_heads = 1;
  Index kv_heads = 1;
  Index head_dim = 1;  ///< D

  Index group() const { return query_heads / kv_heads; }  ///< G
  Index query_width() const { return query_heads * head_dim; }
  Index kv_width() const { return kv_heads * head_dim; }
};

struct ModelConfig {
  const Family* family = nullptr;  ///< decides the names of weights, and none of the mathematics
  Index vocabulary = 0;
  Index context = 0;  ///< the most positions that the model was made for
  Index layers = 0;
  Index width = 0;            ///< of the residual stream
  Index embedding_width = 0;  ///< projected to and from `width` if it differs
  Index mlp_width = 0;
  HeadShape heads;

  std::optional<RopeConfig> rope;  ///< without it, positions are learned
  Index position_offset = 0;       ///< position p is this much further down the learned table

  NormKind norm = NormKind::kLayer;
  double norm_epsilon = 1e-5;
  bool norm_has_weights = true;
  bool norm_first = true;  ///< else each norm follows its residual sum
  bool final_norm = true;

  Activation activation = Activation::kGeluTanh;
  bool gated_mlp = false;
  bool qkv_bias = true;
  bool output_bias = true;
  bool mlp_bias = true;
  bool scale_by_head_dim = true;
  bool scale_by_layer = false;
  bool tied_head = true;

  std::vector<Token> end_tokens;

  Index parameter_count() const;
};

/// Reads a Hugging Face config.json. A setting that changes the mathematics and is not
/// implemented is refused by name.
ModelConfig read_config(const Path& path);

/// The `eos_token_id` of a config.json or generation_config.json.
std::vector<Token> read_end_tokens(const Path& path);

}  // namespace scissorhands
