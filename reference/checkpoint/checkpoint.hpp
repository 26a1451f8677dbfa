// A model's weights, memory-mapped in their stored type and named by their role.
#pragma once

#include <memory>
#include <vector>

#include "reference/base/float_type.hpp"
#include "reference/checkpoint/config.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

/// A strided view of stored numbers; a vector is one row. Empty if the model has no such weight.
struct StoredMatrix {
  const char* data = nullptr;  ///< of any alignment
  FloatType type = FloatType::kF32;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;  ///< in elements
  Index column_stride = 0;

  explicit operator bool() const { return data != nullptr; }
  const char* at(Index row, Index column) const {
    return data + (row * row_stride + column * column_stride) * byte_size(type);
  }
  StoredMatrix transposed() const { return {data, type, columns, rows, column_stride, row_stride}; }
  StoredMatrix middle_rows(Index first, Index count) const {
    return {at(first, 0), type, count, columns, row_stride, column_stride};
  }
  StoredMatrix middle_columns(Index first, Index count) const {
    return transposed().middle_rows(first, count).transposed();
  }
};

/// y = x·weightᵀ + bias, however the file orders the weight.
struct LinearWeights {
  StoredMatrix weight;  ///< [out, in]
  StoredMatrix bias;    ///< [1, out]
};

struct NormWeights {
  StoredMatrix gain;  ///< [1, width]
  StoredMatrix bias;
  double gain_offset = 0;  ///< is added to each stored gain
};

struct LayerWeights {
  NormWeights attention_norm;
  LinearWeights query, key, value, output;
  NormWeights mlp_norm;
  LinearWeights gate, up, down;
  /// In place of query, key and value: the outputs are q, k and v of one head, then of the next.
  LinearWeights interleaved_qkv;
  NormWeights query_norm, key_norm;             ///< as wide as a head
  NormWeights attended_norm, fed_forward_norm;  ///< of what each block adds
};

struct Checkpoint {
  ModelConfig config;
  StoredMatrix token_embedding;     ///< [vocabulary, embedding_width]
  StoredMatrix position_embedding;  ///< [context + position_offset, width]
  LinearWeights project_in;
  std::vector<LayerWeights> layers;
  NormWeights final_norm;
  LinearWeights project_out;
  StoredMatrix head;                  ///< [vocabulary, embedding_width]
  std::shared_ptr<const void> owner;  ///< of the memory that the views read
};

/// An untrained gain is 1 and an untrained bias 0, so a gain that is stored less one is a bias.
enum class WeightRole { kMatrix, kGain, kBias };

/// Visits each weight that the model has, and a tied head beside the embedding that it is.
void for_each_weight(Checkpoint& model,
                     const std::function<void(StoredMatrix&, WeightRole)>& visit);

/// Maps the weights and checks each one's type and shape against the config. A file with a
/// weight that the config has no use for is refused.
Checkpoint load_checkpoint(const ModelFiles& files);

}  // namespace scissorhands
