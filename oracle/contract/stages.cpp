#include "oracle/contract/stages.hpp"

#include <algorithm>

namespace scissorhands {
namespace {

struct StageRow {
  Stage stage;
  std::string_view name;
  bool in_layers;
};

const StageRow& row_for(Stage stage) {
  using enum Stage;
  static constexpr auto kRows = std::to_array<StageRow>({
      {kEmbedding, "embedding", false},
      {kProjectIn, "project_in", false},
      {kPositions, "positions", false},
      {kAttentionNorm, "attention_norm", true},
      {kQuery, "query", true},
      {kKey, "key", true},
      {kValue, "value", true},
      {kRotatedQuery, "rotated_query", true},
      {kRotatedKey, "rotated_key", true},
      {kAttention, "attention", true},
      {kOutput, "output", true},
      {kAttentionSum, "attention_sum", true},
      {kMlpNorm, "mlp_norm", true},
      {kGate, "gate", true},
      {kUp, "up", true},
      {kActivation, "activation", true},
      {kDown, "down", true},
      {kMlpSum, "mlp_sum", true},
      {kFinalNorm, "final_norm", false},
      {kProjectOut, "project_out", false},
      {kLogits, "logits", false},
  });
  return *std::ranges::find(kRows, stage, &StageRow::stage);
}

}  // namespace

std::string_view name(Stage stage) { return row_for(stage).name; }
bool is_in_layers(Stage stage) { return row_for(stage).in_layers; }

std::map<TapName, Index> taps_of(const ModelConfig& config) {
  using enum Stage;
  const bool projected = config.embedding_width != config.width;
  const Index queries = config.heads.query_width();
  const Index keys = config.heads.kv_width();
  const std::map<Stage, Index> widths{{kEmbedding, config.embedding_width},
                                      {kProjectIn, projected ? config.width : 0},
                                      {kPositions, config.rope ? 0 : config.width},
                                      {kAttentionNorm, config.width},
                                      {kQuery, queries},
                                      {kKey, keys},
                                      {kValue, keys},
                                      {kRotatedQuery, config.rope ? queries : 0},
                                      {kRotatedKey, config.rope ? keys : 0},
                                      {kAttention, queries},
                                      {kOutput, config.width},
                                      {kAttentionSum, config.width},
                                      {kMlpNorm, config.width},
                                      {kGate, config.gated_mlp ? config.mlp_width : 0},
                                      {kUp, config.mlp_width},
                                      {kActivation, config.mlp_width},
                                      {kDown, config.width},
                                      {kMlpSum, config.width},
                                      {kFinalNorm, config.final_norm ? config.width : 0},
                                      {kProjectOut, projected ? config.embedding_width : 0},
                                      {kLogits, config.vocabulary}};
  std::map<TapName, Index> taps;
  for (const auto& [stage, width] : widths) {
    for (Index layer = 0; width > 0 && layer < (is_in_layers(stage) ? config.layers : 1); ++layer) {
      taps[{layer, stage}] = width;
    }
  }
  return taps;
}

}  // namespace scissorhands
