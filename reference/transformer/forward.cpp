#include "reference/transformer/forward.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/transformer/layers.hpp"
#include "reference/transformer/rotation.hpp"
#include "reference/transformer/rows.hpp"

namespace scissorhands {
namespace {

Matrix embed(const Checkpoint& model, std::span<const Token> tokens,
             std::span<const Index> positions) {
  const ModelConfig& config = model.config;
  require_in_vocabulary(config, tokens);
  Matrix x(std::ssize(tokens), config.embedding_width);
  for (Index row = 0; row < x.rows(); ++row)
    x.row(row) = config.embedding_scale * widen_row(model.token_embedding, tokens[row]);
  if (model.project_in.weight) x = linear(x, model.project_in);
  if (config.rope) return x;

  if (std::ranges::max(positions) >= config.context) {
    throw InputError("the model has learned only {} positions; use fewer tokens", config.context);
  }
  for (Index row = 0; row < x.rows(); ++row) {
    x.row(row) += widen_row(model.position_embedding, config.position_offset + positions[row]);
  }
  return x;
}

struct Projections {
  Matrix q;     // [T, Hq·D]
  Matrix k, v;  // [T, Hkv·D]
};

/// The queries, keys and values, before they are turned.
Projections project(const Matrix& x, const LayerWeights& layer, const ModelConfig& config) {
  if (layer.interleaved_qkv.weight) {
    const Matrix fused = linear(x, layer.interleaved_qkv);  // [T, H·3·D]
    const Index dim = config.heads.head_dim;
    const auto heads = Matrix::Map(fused.data(), fused.size() / (3 * dim), 3 * dim);
    const auto part = [&](Index number) -> Matrix {
      const Matrix own = heads.middleCols(number * dim, dim);  // [T·H, D]
      return Matrix::Map(own.data(), x.rows(), config.heads.query_width());
    };
    return {part(0), part(1), part(2)};
  }
  Projections all{linear(x, layer.query), linear(x, layer.key), linear(x, layer.value)};
  if (config.normalises_heads) {
    all.q = normalise_heads(all.q, layer.query_norm, config);
    all.k = normalise_heads(all.k, layer.key_norm, config);
  }
  return all;
}

std::optional<Rotation> rotation_of(const std::optional<RopeConfig>& rope, Index head_dim,
                                    std::span<const Index> positions, const Attention& attention) {
  if (!rope) return std::nullopt;
  std::vector<Index> lengths(positions.size());
  for (Index row = 0; row < std::ssize(lengths); ++row) {
    const Index told = attention.length_of(row);
    lengths[row] = told > 0 ? told : positions.back() + 1;
  }
  return Rotation(*rope, head_dim, positions, lengths);
}

Matrix feed_forward(const Matrix& x, const LayerWeights& layer, const ModelConfig& config) {
  Matrix inner = activate(linear(x, config.gated_mlp ? layer.gate : layer.up), config.activation);
  if (config.gated_mlp) {
    const Matrix up = linear(x, layer.up);
    for_each_row(x.rows(), [&](Index row) { inner.row(row).array() *= up.row(row).array(); });
  }
  return linear(inner, layer.down);
}

}  // namespace

void require_in_vocabulary(const ModelConfig& config, std::span<const Token> tokens) {
  for (const Token token : tokens) {
    if (token < 0 || token >= config.vocabulary) {
      throw InputError("token id {} is outside the model's vocabulary of {}; use its own tokenizer",
                       token, config.vocabulary);
    }
  }
}

Matrix forward(const Checkpoint& model, std::span<const Token> tokens, Index first_position,
               Attention& attention) {
  return forward(model, tokens, consecutive(first_position, std::ssize(tokens)), attention);
}

Matrix forward(const Checkpoint& model, std::span<const Token> tokens,
               std::span<const Index> positions, Attention& attention) {
  const ModelConfig& config = model.config;
  Matrix x = embed(model, tokens, positions);  // [T, width]
  const Index dim = config.heads.head_dim;
  const auto usual_rotation = rotation_of(config.rope, dim, positions, attention);
  const auto windowed_rotation = rotation_of(config.windowed_rope, dim, positions, attention);

  const auto norm = [&](const Matrix& input, const NormWeights& weights) {
    return normalise(input, weights, config.norm, config.norm_epsilon);
  };
  const auto entering = [&](const NormWeights& weights) {
    return config.norm_first ? norm(x, weights) : x;
  };
  const auto add_residual = [&](const Matrix& added, const NormWeights& weights) {
    for_each_row(x.rows(), [&](Index row) { x.row(row) += added.row(row); });
    if (!config.norm_first) x = norm(x, weights);
  };

  for (Index number = 0; number < config.layers; ++number) {
    const LayerWeights& layer = model.layers[number];
    auto [q, k, v] = project(entering(layer.attention_norm), layer, config);
    const bool turns_apart = windowed_rotation && config.sliding_window(number) > 0;
    if (const auto& rotation = turns_apart ? windowed_rotation : usual_rotation) {
      rotation->apply(q);
      rotation->apply(k);
    }
    Matrix attended = linear(attention.attend(number, q, k, v), layer.output);
    if (config.normalises_added) attended = norm(attended, layer.attended_norm);
    if (!config.parallel_residual) add_residual(attended, layer.attention_norm);

    Matrix fed_forward = feed_forward(entering(layer.mlp_norm), layer, config);
    if (config.normalises_added) fed_forward = norm(fed_forward, layer.fed_forward_norm);
    if (config.parallel_residual) add_residual(attended, layer.attention_norm);
    attention.observe_feed_forward(number, x, fed_forward);
    add_residual(fed_forward, layer.mlp_norm);
  }

  if (config.final_norm) x = norm(x, model.final_norm);
  if (model.project_out.weight) x = linear(x, model.project_out);
  return x;
}

}  // namespace scissorhands
