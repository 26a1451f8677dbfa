// A model as plain data. One forward pass serves every family by reading this.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "reference/base/files.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

struct Family;
class JsonValue;

enum class NormKind { kLayer, kRms };
enum class Activation { kGeluTanh, kGeluErf, kRelu, kSilu };

/// Rotary position embedding. Of the first `turned` elements of a head, element i turns with
/// element i + turned / 2, and the others stay as they are.
struct RopeConfig {
  enum class Scaling { kNone, kLinear, kLlama3, kYarn, kLongRope };
  double theta = 10000;
  Index turned = 0;
  Scaling scaling = Scaling::kNone;
  double factor = 1;            ///< how much the slowest pairs are slowed
  double original_context = 0;  ///< the length that the model was trained at before the scaling
  double amplitude = 1;         ///< YaRN and LongRoPE multiply what they turn by this
  /// Under llama3 and YaRN, a pair that makes fewer turns than the first of these in the original
  /// context is slowed, one that makes more than the second is not, and the rest are blended.
  double low_frequency_factor = 1;
  double high_frequency_factor = 4;
  bool blends_whole_pairs = true;  ///< YaRN rounds the ends of its blend outwards to whole pairs
  /// LongRoPE slows each pair by a factor of its own, from one of these lists.
  std::vector<double> short_factors, long_factors;

  /// Whether all the positions of a sequence of this length turn by `long_factors`.
  bool is_long(Index length) const {
    return scaling == Scaling::kLongRope && static_cast<double>(length) > original_context;
  }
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
  double embedding_scale = 1;

  /// For each layer, the most keys that a query sees, or 0 for all. Empty if no layer has a window.
  std::vector<Index> sliding_windows;
  std::optional<RopeConfig> windowed_rope;  ///< in place of `rope` in the layers with a window
  double attention_softcap = 0;             ///< a logit x becomes cap·tanh(x / cap); 0 for none
  double logit_softcap = 0;                 ///< the same for the logits of the head

  NormKind norm = NormKind::kLayer;
  double norm_epsilon = 1e-5;
  bool norm_has_weights = true;
  bool norm_first = true;  ///< else each norm follows its residual sum
  bool final_norm = true;
  double gain_offset = 0;          ///< a norm's gain is its stored weight plus this
  bool normalises_heads = false;   ///< each head's query and key has a norm before it is turned
  bool normalises_added = false;   ///< what each block adds to the residual stream has a norm too
  bool parallel_residual = false;  ///< the feed-forward block does not see what attention added

  Activation activation = Activation::kGeluTanh;
  bool gated_mlp = false;
  bool qkv_bias = true;
  bool output_bias = true;
  bool mlp_bias = true;
  bool scale_by_head_dim = true;
  std::optional<double> query_scalar;  ///< stands in for the head dimension in that scale
  bool scale_by_layer = false;
  bool tied_head = true;

  std::vector<Token> end_tokens;

  Index parameter_count() const;
  Index sliding_window(Index layer) const {
    return sliding_windows.empty() ? 0 : sliding_windows[layer];
  }
  /// The smallest window of any layer, or 0 if none has one.
  Index narrowest_window() const;
  /// The names of what the model has, outside its attention's mask and cap, that the decoders of
  /// GPT-2, OPT, Llama and Qwen2 lack. Code that knows only those decoders refuses a model by them.
  std::vector<std::string_view> beyond_plain_decoder() const;
};

/// Reads a Hugging Face config.json. A setting that changes the mathematics and is not
/// implemented is refused by name.
ModelConfig read_config(const Path& path);
ModelConfig read_config(const JsonValue& json);

/// The `eos_token_id` of a config.json or generation_config.json.
std::vector<Token> read_end_tokens(const Path& path);

}  // namespace scissorhands
