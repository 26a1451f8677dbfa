// The stages of a decoder whose outputs a subject shows to the oracle.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "oracle/abi/scissorhands_subject.h"
#include "reference/base/float_type.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// The numbers are part of the C interface, so a new stage takes a new one wherever it stands.
enum class Stage {
  kEmbedding = SH_STAGE_EMBEDDING,
  kProjectIn = SH_STAGE_PROJECT_IN,
  kPositions = SH_STAGE_POSITIONS,
  kAttentionNorm = SH_STAGE_ATTENTION_NORM,
  kQuery = SH_STAGE_QUERY,
  kKey = SH_STAGE_KEY,
  kValue = SH_STAGE_VALUE,
  kRotatedQuery = SH_STAGE_ROTATED_QUERY,
  kRotatedKey = SH_STAGE_ROTATED_KEY,
  kAttention = SH_STAGE_ATTENTION,
  kOutput = SH_STAGE_OUTPUT,
  kAttentionSum = SH_STAGE_ATTENTION_SUM,
  kMlpNorm = SH_STAGE_MLP_NORM,
  kGate = SH_STAGE_GATE,
  kUp = SH_STAGE_UP,
  kActivation = SH_STAGE_ACTIVATION,
  kDown = SH_STAGE_DOWN,
  kMlpSum = SH_STAGE_MLP_SUM,
  kFinalNorm = SH_STAGE_FINAL_NORM,
  kProjectOut = SH_STAGE_PROJECT_OUT,
  kLogits = SH_STAGE_LOGITS,
};
std::string_view name(Stage stage);
/// True for a stage that every layer has, and false for one that the model has once.
bool is_in_layers(Stage stage);

struct TapName {
  Index layer = 0;  ///< 0 for a stage outside the layers
  Stage stage = Stage::kEmbedding;

  auto operator<=>(const TapName&) const = default;
};

/// Every tap that a model has, with its width.
std::map<TapName, Index> taps_of(const ModelConfig& config);

/// One row for each token.
struct TapRows {
  FloatType type = FloatType::kF32;
  Index width = 0;
  std::string bytes;

  Index row_bytes() const { return width * byte_size(type); }
};
using Taps = std::map<TapName, TapRows>;

}  // namespace scissorhands
