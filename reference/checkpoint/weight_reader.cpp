#include "reference/checkpoint/weight_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/checkpoint/families/family.hpp"
#include "reference/checkpoint/weight_check.hpp"

namespace scissorhands {
namespace {

/// Older versions of transformers saved masks and tables that every version works out anew.
bool is_known_buffer(const std::string& name) {
  constexpr std::array kEndings{".attn.bias",
                                ".attn.masked_bias",
                                ".attention.bias",
                                ".attention.masked_bias",
                                ".rotary_emb.inv_freq",
                                ".position_ids",
                                ".rotary_emb.cos_cached",
                                ".rotary_emb.sin_cached",
                                ".decoder.version"};
  const std::string dotted = '.' + name;
  return std::ranges::any_of(kEndings, [&](const char* end) { return dotted.ends_with(end); });
}

}  // namespace

StoredMatrix WeightReader::matrix(const std::string& name, Index rows, Index columns) {
  return view(name, {rows, columns});
}

LinearWeights WeightReader::linear(const std::string& name, Index out, Index in, bool bias) {
  return {config_.family->stores_transposed ? matrix(name + ".weight", in, out).transposed()
                                            : matrix(name + ".weight", out, in),
          bias ? view(name + ".bias", {out}) : StoredMatrix{}};
}

NormWeights WeightReader::norm(const std::string& name, Index width) {
  if (!config_.norm_has_weights) return {};
  return {view(name + ".weight", {width}),
          config_.norm == NormKind::kLayer ? view(name + ".bias", {width}) : StoredMatrix{},
          config_.gain_offset};
}

void WeightReader::require_all_used() const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> unused;
  for (const TensorFile& shard : shards_) {
    for (const auto& [name, tensor] : shard.tensors) {
      if (!used_.contains(&tensor) && !is_known_buffer(name)) unused.push_back(name);
    }
  }
  if (unused.empty()) return;
  const std::size_t unnamed = unused.size() - std::min(unused.size(), kMostNamed);
  unused.resize(unused.size() - unnamed);
  throw InputError(
      "{}: the weights have '{}'{}, which a {} model with this config.json would leave unused; "
      "check that the config, and its model_type, belong to these weights",
      model_, fmt::join(unused, "', '"), unnamed > 0 ? fmt::format(" and {} more", unnamed) : "",
      config_.family->model_type);
}

std::pair<const TensorFile*, std::string> WeightReader::locate(const std::string& name) const {
  const std::string prefix = config_.family->names.prefix;
  for (const TensorFile& shard : shards_) {
    if (shard.tensors.contains(prefix + name)) return {&shard, prefix + name};
    if (shard.tensors.contains(name)) return {&shard, name};
  }
  return {};
}

StoredMatrix WeightReader::view(const std::string& name, const Shape& shape) {
  const auto [shard, full_name] = locate(name);
  if (shard == nullptr) {
    throw InputError("{}: the weights lack '{}', which config.json calls for", model_, name);
  }
  const Tensor& tensor = shard->require(full_name, {"F32", "F16", "BF16", "F64"}, shape);
  used_.insert(&tensor);
  const bool is_vector = shape.size() == 1;
  const StoredMatrix weight{.data = tensor.data,
                            .type = tensor.float_type().value_or(FloatType::kF32),
                            .rows = is_vector ? 1 : shape[0],
                            .columns = shape.back(),
                            .row_stride = is_vector ? 0 : tensor.strides[0],
                            .column_stride = tensor.strides.back()};
  require_sound(weight, fmt::format("{}: tensor '{}'", shard->path.string(), full_name));
  return weight;
}

}  // namespace scissorhands
