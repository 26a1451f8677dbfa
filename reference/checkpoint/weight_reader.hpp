// Finds weights by their names in transformers, with or without the base model's prefix, and keeps
// count of those that were asked for.
#pragma once

#include <set>
#include <string>

#include "reference/checkpoint/checkpoint.hpp"
#include "reference/checkpoint/tensor.hpp"

namespace scissorhands {

using Shards = std::vector<TensorFile>;

class WeightReader {
 public:
  /// `model` names the model in errors.
  WeightReader(std::string model, const Shards& shards, const ModelConfig& config)
      : model_(std::move(model)), shards_(shards), config_(config) {}

  bool has(const std::string& name) const { return locate(name).first != nullptr; }

  // Each of these checks the type, the shape and the numbers of what it returns.
  StoredMatrix matrix(const std::string& name, Index rows, Index columns);
  LinearWeights linear(const std::string& name, Index out, Index in, bool bias);
  NormWeights norm(const std::string& name, Index width);

  /// Throws an InputError that names the weights that were not asked for. A file that has such
  /// weights is of another model than its config describes, so its results would be wrong.
  void require_all_used() const;

 private:
  std::pair<const TensorFile*, std::string> locate(const std::string& name) const;
  StoredMatrix view(const std::string& name, const Shape& shape);

  std::string model_;
  const Shards& shards_;
  const ModelConfig& config_;
  std::set<const Tensor*> used_;
};

}  // namespace scissorhands
