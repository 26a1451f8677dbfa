#include "reference/checkpoint/checkpoint.hpp"

#include <set>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/checkpoint/families/family.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/checkpoint/torch_file.hpp"
#include "reference/checkpoint/weight_check.hpp"

namespace scissorhands {
namespace {

using Shards = std::vector<TensorFile>;

Shards read_shards(const ModelFiles& files) {
  using Reader = TensorFile (*)(const Path&);
  const std::array<std::pair<std::string, Reader>, 2> containers{
      {{"model.safetensors", read_safetensors}, {"pytorch_model.bin", read_torch_file}}};
  for (const auto& [file, read] : containers) {
    if (const auto path = files.find(file)) return {read(*path)};
    const auto index = files.find(file + ".index.json");
    if (!index) continue;
    std::set<std::string> names;
    for (const auto& [tensor, shard] : JsonValue::read(*index)["weight_map"].members()) {
      names.insert(shard.string());
    }
    Shards shards;
    for (const std::string& name : names) shards.push_back(read(files.require(name)));
    return shards;
  }
  throw InputError("{}: has no model.safetensors or pytorch_model.bin, whole or in shards",
                   files.name());
}

/// Finds weights by their names in transformers, with or without the base model's prefix.
class WeightReader {
 public:
  WeightReader(const ModelFiles& files, const Shards& shards, const ModelConfig& config)
      : model_(files.name()), shards_(shards), config_(config) {}

  bool has(const std::string& name) const { return locate(name).first != nullptr; }

  StoredMatrix matrix(const std::string& name, Index rows, Index columns) const {
    return view(name, {rows, columns});
  }

  LinearWeights linear(const std::string& name, Index out, Index in, bool bias) const {
    return {config_.family->stores_transposed ? matrix(name + ".weight", in, out).transposed()
                                              : matrix(name + ".weight", out, in),
            bias ? view(name + ".bias", {out}) : StoredMatrix{}};
  }

  NormWeights norm(const std::string& name) const {
    if (!config_.norm_has_weights) return {};
    const Shape shape{config_.width};
    return {view(name + ".weight", shape),
            config_.norm == NormKind::kLayer ? view(name + ".bias", shape) : StoredMatrix{}};
  }

 private:
  std::pair<const TensorFile*, std::string> locate(const std::string& name) const {
    const std::string prefix = config_.family->names.prefix;
    for (const TensorFile& shard : shards_) {
      if (shard.tensors.contains(prefix + name)) return {&shard, prefix + name};
      if (shard.tensors.contains(name)) return {&shard, name};
    }
    return {};
  }

  StoredMatrix view(const std::string& name, const Shape& shape) const {
    const auto [shard, full_name] = locate(name);
    if (shard == nullptr) {
      throw InputError("{}: the weights lack '{}', which config.json calls for", model_, name);
    }
    const Tensor& tensor = shard->require(full_name, {"F32", "F16", "BF16", "F64"}, shape);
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

  const std::string& model_;
  const Shards& shards_;
  const ModelConfig& config_;
};

void read_qkv(const WeightReader& reader, const ModelConfig& config, const std::string& base,
              LayerWeights& layer) {
  const Index width = config.width;
  const WeightNames& names = config.family->names;
  if (names.fused_qkv != nullptr) {
    const LinearWeights fused = reader.linear(base + names.fused_qkv, 3 * width, width, true);
    Index first = 0;
    for (LinearWeights* part : {&layer.query, &layer.key, &layer.value}) {
      *part = {fused.weight.middle_rows(first, width), fused.bias.middle_columns(first, width)};
      first += width;
    }
    return;
  }
  const auto projection = [&](const char* name, Index out) {
    return reader.linear(base + name, out, width, config.qkv_bias);
  };
  layer.query = projection(names.query, config.heads.query_width());
  layer.key = projection(names.key, config.heads.kv_width());
  layer.value = projection(names.value, config.heads.kv_width());
}

LayerWeights read_layer(const WeightReader& reader, const ModelConfig& config, Index number) {
  const WeightNames& names = config.family->names;
  const std::string base = names.layers + std::to_string(number) + '.';
  const Index width = config.width;
  LayerWeights layer;
  layer.attention_norm = reader.norm(base + names.attention_norm);
  read_qkv(reader, config, base, layer);
  layer.output =
      reader.linear(base + names.output, width, config.heads.query_width(), config.output_bias);
  layer.mlp_norm = reader.norm(base + names.mlp_norm);
  if (config.gated_mlp) {
    layer.gate = reader.linear(base + names.gate, config.mlp_width, width, config.mlp_bias);
  }
  layer.up = reader.linear(base + names.up, config.mlp_width, width, config.mlp_bias);
  layer.down = reader.linear(base + names.down, width, config.mlp_width, config.mlp_bias);
  return layer;
}

}  // namespace

void for_each_weight(Checkpoint& model,
                     const std::function<void(StoredMatrix&, WeightRole)>& visit) {
  const auto one = [&](StoredMatrix& weight, WeightRole role) {
    if (weight) visit(weight, role);
  };
  std::vector<LinearWeights*> linears{&model.project_in, &model.project_out};
  std::vector<NormWeights*> norms{&model.final_norm};
  for (LayerWeights& l : model.layers) {
    linears.insert(linears.end(), {&l.query, &l.key, &l.value, &l.output, &l.gate, &l.up, &l.down});
    norms.insert(norms.end(), {&l.attention_norm, &l.mlp_norm});
  }
  for (StoredMatrix* table : {&model.token_embedding, &model.position_embedding, &model.head}) {
    one(*table, WeightRole::kMatrix);
  }
  for (LinearWeights* linear : linears) {
    one(linear->weight, WeightRole::kMatrix);
    one(linear->bias, WeightRole::kBias);
  }
  for (NormWeights* norm : norms) {
    one(norm->gain, WeightRole::kGain);
    one(norm->bias, WeightRole::kBias);
  }
}

Checkpoint load_checkpoint(const ModelFiles& files) {
  Checkpoint model{.config = read_config(files.require("config.json"))};
  const ModelConfig& config = model.config;
  const auto shards = std::make_shared<const Shards>(read_shards(files));
  model.owner = shards;
  const WeightReader reader(files, *shards, config);
  const WeightNames& names = config.family->names;
  const std::string surplus = fmt::format("{}{}.{}.weight", names.layers, config.layers, names.up);
  if (reader.has(surplus)) {
    throw InputError("{}: the weights have '{}', and so more layers than the {} of config.json",
                     files.name(), surplus, config.layers);
  }

  // A file may hold a tied pair under either name.
  const std::string head = "lm_head.weight";
  const bool only_head = config.tied_head && !reader.has(names.tokens) && reader.has(head);
  const Index embedded = config.embedding_width;
  model.token_embedding =
      reader.matrix(only_head ? head : names.tokens, config.vocabulary, embedded);
  model.head =
      config.tied_head ? model.token_embedding : reader.matrix(head, config.vocabulary, embedded);
  if (!config.rope) {
    model.position_embedding =
        reader.matrix(names.positions, config.context + config.position_offset, config.width);
  }
  if (embedded != config.width) {
    model.project_in = reader.linear(names.project_in, config.width, embedded, false);
    model.project_out = reader.linear(names.project_out, embedded, config.width, false);
  }
  for (Index layer = 0; layer < config.layers; ++layer) {
    model.layers.push_back(read_layer(reader, config, layer));
  }
  if (config.final_norm) model.final_norm = reader.norm(names.final_norm);
  return model;
}

}  // namespace scissorhands
