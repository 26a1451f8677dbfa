#include "oracle/paper/analysis/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "oracle/paper/analysis/recording.hpp"
#include "oracle/quality/plain_attention.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parallel.hpp"
#include "reference/cache/marks.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

constexpr Index kMappedHeads = 4;

MarkRule is_pivotal(Index step) { return {{.count = CountRule::kHigh}, step, step}; }

std::array<std::vector<Index>, 3> pivotal_positions(const Matrix& attention) {
  std::array<std::vector<Index>, 3> positions;
  const auto steps = sampled_steps(attention.rows());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (Index position = 0; position < steps[i]; ++position) {
      if (is_pivotal(steps[i])(attention(steps[i] - 1, position))) positions[i].push_back(position);
    }
  }
  return positions;
}

ScoreChanges changes_of(const Matrix& full, const Matrix& compressed,
                        const std::vector<Index>& last_seen) {
  ScoreChanges changes;
  for (Index row = std::ranges::min(last_seen); row < full.rows(); ++row) {
    for (Index position = 0; position <= row; ++position) {
      const double bin = compressed(row, position) / full(row, position) /
                         (1 + ScoreChanges::kEnd) * ScoreChanges::kBins;
      ++(last_seen[position] <= row  ? changes.dropped
         : bin < ScoreChanges::kBins ? changes.kept[static_cast<std::size_t>(bin)]
                                     : changes.beyond);
    }
  }
  return changes;
}

void add(ScoreChanges& total, const ScoreChanges& more) {
  std::ranges::transform(total.kept, more.kept, total.kept.begin(), std::plus{});
  total.dropped += more.dropped;
  total.beyond += more.beyond;
}

/// The three runs of one window.
struct Runs {
  Recording full, compressed, random;
};

void add_layer(Analysis& analysis, const Runs& runs, Index layer, const HeadShape& heads) {
  struct OfHead {
    Pivots trained, random;
    ScoreChanges changes;
  };
  std::vector<OfHead> results(heads.query_heads);
  parallel_for(heads.query_heads, [&](Index head) {
    const Matrix full = runs.full.attention(layer, head);
    results[head] = {Pivots::of(full), Pivots::of(runs.random.attention(layer, head)),
                     changes_of(full, runs.compressed.attention(layer, head),
                                runs.compressed.last_seen(layer, head / heads.group()))};
  });
  for (const OfHead& result : results) {
    analysis.layers[layer].trained += result.trained;
    analysis.layers[layer].random += result.random;
    add(analysis.changes, result.changes);
  }
}

/// The heads are spread evenly over the layers, and not chosen for their looks.
void add_maps(Analysis& analysis, const Runs& runs, const ModelConfig& config, Index length) {
  const HeadShape& heads = config.heads;
  for (Index i = 0; i < kMappedHeads; ++i) {
    const Index layer = i * (config.layers - 1) / (kMappedHeads - 1);
    const Index head = i * heads.query_heads / kMappedHeads;
    analysis.maps.push_back({layer, head, pivotal_positions(runs.full.attention(layer, head)),
                             pivotal_positions(runs.random.attention(layer, head)),
                             runs.compressed.last_seen(layer, head / heads.group())});
  }
  analysis.survival.resize(length);
  for (Index head = 0; head < config.layers * heads.kv_heads; ++head) {
    const auto& last_seen = runs.compressed.last_seen(head / heads.kv_heads, head % heads.kv_heads);
    for (Index position = 0; position < length; ++position) {
      analysis.survival[position] +=
          static_cast<double>(last_seen[position] - position) /
          static_cast<double>((length - position) * config.layers * heads.kv_heads);
    }
  }
}

}  // namespace

std::array<Index, 3> sampled_steps(Index length) {
  return {length * 7 / 10, length * 17 / 20, length};
}

Pivots Pivots::of(const Matrix& attention) {
  const Index half = attention.rows() / 2;
  std::vector<std::array<bool, 2>> in_half(half);
  for (Index step = 1; step <= attention.rows(); ++step) {
    const MarkRule pivotal = is_pivotal(step);
    for (Index position = 0; position < std::min(step, half); ++position) {
      if (pivotal(attention(step - 1, position))) in_half[position][step > half ? 1 : 0] = true;
    }
  }
  Pivots pivots{.tokens = static_cast<double>(half), .at_all_by_chance = static_cast<double>(half)};
  std::vector<int> times(half);
  for (const std::vector<Index>& positions : pivotal_positions(attention)) {
    const auto end = std::ranges::lower_bound(positions, half);
    std::for_each(positions.begin(), end, [&](Index position) { ++times[position]; });
    pivots.at_all_by_chance *= static_cast<double>(end - positions.begin()) / pivots.tokens;
  }
  for (Index position = 0; position < half; ++position) {
    const auto [early, late] = in_half[position];
    pivots.early += early ? 1 : 0;
    pivots.late += late ? 1 : 0;
    pivots.both += early && late ? 1 : 0;
    pivots.at_all += times[position] == 3 ? 1 : 0;
    pivots.at_any += times[position] > 0 ? 1 : 0;
  }
  return pivots;
}

Pivots& Pivots::operator+=(const Pivots& other) {
  for (double Pivots::* count : {&Pivots::tokens, &Pivots::early, &Pivots::late, &Pivots::both,
                                 &Pivots::at_all, &Pivots::at_any, &Pivots::at_all_by_chance}) {
    this->*count += other.*count;
  }
  return *this;
}

double ScoreChanges::total() const {
  return std::accumulate(kept.begin(), kept.end(), dropped + beyond);
}

std::optional<double> ScoreChanges::median_of_kept() const {
  double left = (total() - dropped) / 2;
  for (Index bin = 0; bin < kBins && left > 0; ++bin) {
    left -= kept[bin];
    if (left <= 0) return (static_cast<double>(bin) + 0.5) * (1 + kEnd) / kBins - 1;
  }
  return std::nullopt;
}

std::vector<double> Analysis::layer_weights() const {
  std::vector<double> weights;
  weights.reserve(layers.size());
  for (const LayerAnalysis& layer : layers) {
    weights.push_back(layer.trained.late > 0 ? layer.trained.persistence_ratio() : 1);
  }
  const auto [least, most] = std::ranges::minmax(weights);
  for (double& weight : weights)
    weight = most > least ? 1.5 - (weight - least) / (most - least) : 1;
  return weights;
}

Analysis analyse(const Checkpoint& model, std::span<const Window> windows,
                 const CacheRequest& cache, const Progress& progress) {
  if (!cache.kind().drops_tokens()) {
    throw InputError("--policy: {} drops no token, so there is no change to measure", cache.policy);
  }
  const ModelConfig& config = model.config;
  require_whole_attention(config, windows);
  const Checkpoint untrained = with_random_weights(model, cache.seed);
  Analysis analysis{.layers = std::vector<LayerAnalysis>(config.layers)};
  for (const Window& window : windows) {
    progress("analysing", &window - windows.data(), std::ssize(windows));
    const Index length = std::ssize(window.tokens);
    const Runs runs{{model, window.tokens, full_cache_request()},
                    {model, window.tokens, cache},
                    {untrained, window.tokens, full_cache_request()}};
    if (analysis.windows++ == 0) add_maps(analysis, runs, config, length);
    analysis.tokens += length;
    for (Index layer = 0; layer < config.layers; ++layer) {
      add_layer(analysis, runs, layer, config.heads);
      analysis.layers[layer].cosine += runs.full.cosine(layer) * static_cast<double>(length);
    }
  }
  for (LayerAnalysis& layer : analysis.layers) layer.cosine /= static_cast<double>(analysis.tokens);
  return analysis;
}

}  // namespace scissorhands
