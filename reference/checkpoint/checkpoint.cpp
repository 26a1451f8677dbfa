#include "reference/checkpoint/checkpoint.hpp"

#include <cstring>
#include <set>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/checkpoint/families/family.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/checkpoint/torch_file.hpp"
#include "reference/checkpoint/weight_reader.hpp"

namespace scissorhands {
namespace {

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

/// The outputs of a fused layer that belong to one of its parts.
LinearWeights part_of(const LinearWeights& fused, Index first, Index count) {
  return {fused.weight.middle_rows(first, count),
          fused.bias ? fused.bias.middle_columns(first, count) : StoredMatrix{}};
}

void read_qkv(WeightReader& reader, const ModelConfig& config, const std::string& base,
              LayerWeights& layer) {
  const WeightNames& names = config.family->names;
  const Index queries = config.heads.query_width();
  const Index keys = config.heads.kv_width();
  const auto projection = [&](const char* name, Index out) {
    return reader.linear(base + name, out, config.width, config.qkv_bias);
  };
  if (names.fused_qkv == nullptr) {
    layer.query = projection(names.query, queries);
    layer.key = projection(names.key, keys);
    layer.value = projection(names.value, keys);
  } else if (config.family->interleaves_qkv) {
    layer.interleaved_qkv = projection(names.fused_qkv, queries + 2 * keys);
  } else {
    const LinearWeights fused = projection(names.fused_qkv, queries + 2 * keys);
    layer.query = part_of(fused, 0, queries);
    layer.key = part_of(fused, queries, keys);
    layer.value = part_of(fused, queries + keys, keys);
  }
  if (config.normalises_heads) {
    layer.query_norm = reader.norm(base + names.query_norm, config.heads.head_dim);
    layer.key_norm = reader.norm(base + names.key_norm, config.heads.head_dim);
  }
}

void read_mlp(WeightReader& reader, const ModelConfig& config, const std::string& base,
              LayerWeights& layer) {
  const WeightNames& names = config.family->names;
  const Index inner = config.mlp_width;
  const auto projection = [&](const char* name, Index out) {
    return reader.linear(base + name, out, config.width, config.mlp_bias);
  };
  if (names.fused_gate_up != nullptr) {
    const LinearWeights fused = projection(names.fused_gate_up, 2 * inner);
    layer.gate = part_of(fused, 0, inner);
    layer.up = part_of(fused, inner, inner);
  } else {
    if (config.gated_mlp) layer.gate = projection(names.gate, inner);
    layer.up = projection(names.up, inner);
  }
  layer.down = reader.linear(base + names.down, config.width, inner, config.mlp_bias);
}

LayerWeights read_layer(WeightReader& reader, const ModelConfig& config, Index number) {
  const WeightNames& names = config.family->names;
  const std::string base = names.layers + std::to_string(number) + '.';
  const Index width = config.width;
  LayerWeights layer;
  layer.attention_norm = reader.norm(base + names.attention_norm, width);
  read_qkv(reader, config, base, layer);
  layer.output =
      reader.linear(base + names.output, width, config.heads.query_width(), config.output_bias);
  layer.mlp_norm = reader.norm(base + names.mlp_norm, width);
  read_mlp(reader, config, base, layer);
  if (config.normalises_added) {
    layer.attended_norm = reader.norm(base + names.attended_norm, width);
    layer.fed_forward_norm = reader.norm(base + names.fed_forward_norm, width);
  }
  return layer;
}

bool are_stored_alike(const StoredMatrix& a, const StoredMatrix& b) {
  if (a.type != b.type || a.column_stride != 1 || b.column_stride != 1) return false;
  for (Index row = 0; row < a.rows; ++row) {
    if (std::memcmp(a.at(row, 0), b.at(row, 0), a.columns * byte_size(a.type)) != 0) return false;
  }
  return true;
}

/// A file may hold a tied pair under either name, or under both. If the two then differ, each is
/// used as it is, whatever the config says, as in transformers.
void read_embedding_and_head(WeightReader& reader, Checkpoint& model) {
  ModelConfig& config = model.config;
  const WeightNames& names = config.family->names;
  // transformers knows every family's head by its usual name too.
  const std::string usual = WeightNames{}.head;
  const std::string head = reader.has(usual) ? usual : names.head;
  const auto table = [&](const std::string& name, const std::string& twin) {
    const bool borrows = config.tied_head && !reader.has(name) && reader.has(twin);
    return reader.matrix(borrows ? twin : name, config.vocabulary, config.embedding_width);
  };
  const bool has_both = reader.has(names.tokens) && reader.has(head);
  model.token_embedding = model.head = table(names.tokens, head);
  if (config.tied_head && !has_both) return;
  const StoredMatrix own = table(head, names.tokens);
  config.tied_head = config.tied_head && are_stored_alike(own, model.token_embedding);
  if (!config.tied_head) model.head = own;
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
    linears.insert(linears.end(), {&l.query, &l.key, &l.value, &l.output, &l.gate, &l.up, &l.down,
                                   &l.interleaved_qkv});
    norms.insert(norms.end(), {&l.attention_norm, &l.mlp_norm, &l.query_norm, &l.key_norm,
                               &l.attended_norm, &l.fed_forward_norm});
  }
  for (StoredMatrix* table : {&model.token_embedding, &model.position_embedding, &model.head}) {
    one(*table, WeightRole::kMatrix);
  }
  for (LinearWeights* linear : linears) {
    one(linear->weight, WeightRole::kMatrix);
    one(linear->bias, WeightRole::kBias);
  }
  for (NormWeights* norm : norms) {
    one(norm->gain, norm->gain_offset == 0 ? WeightRole::kGain : WeightRole::kBias);
    one(norm->bias, WeightRole::kBias);
  }
}

Checkpoint load_checkpoint(const ModelFiles& files) {
  Checkpoint model{.config = read_config(files.require("config.json"))};
  const ModelConfig& config = model.config;
  const auto shards = std::make_shared<const Shards>(read_shards(files));
  model.owner = shards;
  WeightReader reader(files.name(), *shards, config);
  const WeightNames& names = config.family->names;
  const std::string surplus =
      fmt::format("{}{}.{}.weight", names.layers, config.layers, names.down);
  if (reader.has(surplus)) {
    throw InputError("{}: the weights have '{}', and so more layers than the {} of config.json",
                     files.name(), surplus, config.layers);
  }

  read_embedding_and_head(reader, model);
  const Index embedded = config.embedding_width;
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
  if (config.final_norm) model.final_norm = reader.norm(names.final_norm, config.width);
  reader.require_all_used();
  return model;
}

}  // namespace scissorhands
