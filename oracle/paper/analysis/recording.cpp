#include "oracle/paper/analysis/recording.hpp"

#include <algorithm>

#include "reference/attention/logits.hpp"
#include "reference/base/parallel.hpp"
#include "reference/base/random.hpp"
#include "reference/transformer/forward.hpp"

namespace scissorhands {

class Recording::Recorder final : public Attention {
 public:
  Recorder(Recording& recording, const CacheRequest& cache, Index length)
      : layers_(recording.layers_),
        heads_(recording.config_.heads),
        options_(cache.resolve(length, recording.config_.layers)),
        caches_(recording.config_, cache, length) {}

  Matrix attend(Index number, const Matrix& q, const Matrix& k, const Matrix& v) override {
    const CacheOptions& options = options_[number];
    Layer& layer = layers_[number];
    layer = {q, k, std::vector(heads_.kv_heads, std::vector<Index>(q.rows()))};
    for (Index first = 0; first < k.size(); first += heads_.head_dim) {
      store(std::span(layer.k.data() + first, heads_.head_dim), options.kv);
    }
    // From one eviction to the next, whatever is held at the start is seen to the end.
    Matrix out(q.rows(), q.cols());
    for (Index step = 0, end = 0; step < q.rows(); step = end) {
      end = std::min(options.next_eviction(step), q.rows());
      for (Index head = 0; head < heads_.kv_heads; ++head) {
        std::vector<Index>& seen = layer.last_seen[head];
        for (const Index position : caches_.cache(number, head).positions()) seen[position] = end;
        std::fill(seen.begin() + step, seen.begin() + end, end);
      }
      const Index count = end - step;
      out.middleRows(step, count) = caches_.attend(
          number, q.middleRows(step, count), k.middleRows(step, count), v.middleRows(step, count));
    }
    return out;
  }

  void observe_feed_forward(Index layer, const Matrix& x, const Matrix& added) override {
    for (Index row = 0; row < x.rows(); ++row) {
      const RowVector after = x.row(row) + added.row(row);
      layers_[layer].cosine +=
          x.row(row).normalized().dot(after.normalized()) / static_cast<double>(x.rows());
    }
  }

 private:
  std::vector<Layer>& layers_;
  HeadShape heads_;
  std::vector<CacheOptions> options_;
  ReferenceAttention caches_;
};

Recording::Recording(const Checkpoint& model, std::span<const Token> tokens,
                     const CacheRequest& cache)
    : config_(model.config), layers_(model.config.layers) {
  Recorder recorder(*this, cache, std::ssize(tokens));
  forward(model, tokens, 0, recorder);
}

Matrix Recording::attention(Index layer, Index query_head) const {
  const Index dim = config_.heads.head_dim;
  const Index kv_head = query_head / config_.heads.group();
  const Layer& own = layers_[layer];
  const std::vector<Index>& last_seen = own.last_seen[kv_head];
  const std::vector<Index> positions = consecutive(0, own.k.rows());
  std::vector<Index> dropped;
  const auto dropped_before = [&](Index row) {
    dropped.clear();
    for (Index position = 0; position < row; ++position) {
      if (last_seen[position] <= row) dropped.push_back(position);
    }
    return std::span<const Index>(dropped);
  };
  return weights_of(attention_of(config_, layer), own.q.middleCols(query_head * dim, dim), 0,
                    {own.k.middleCols(kv_head * dim, dim), positions}, dropped_before);
}

Checkpoint with_random_weights(const Checkpoint& model, std::uint64_t seed) {
  // Every matrix is a view into one pool, at an offset of its own, so a large model costs little.
  constexpr Index kOffsets = Index{1} << 22;
  constexpr Index kDrawsPerTask = Index{1} << 16;
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  Checkpoint random = model;
  Index largest = 0;
  for_each_weight(random, [&](StoredMatrix& w, WeightRole) {
    largest = std::max(largest, w.rows * w.columns);
  });
  const Index tasks = ceil_div(largest + kOffsets, kDrawsPerTask);
  const auto pool = std::make_shared<std::vector<float>>(tasks * kDrawsPerTask);
  parallel_for(tasks, [&](Index task) {
    Random draws{seed, static_cast<std::uint64_t>(task)};
    std::generate_n(pool->begin() + task * kDrawsPerTask, kDrawsPerTask,
                    [&] { return static_cast<float>(0.02 * draws.normal()); });
  });
  Random offsets{seed};
  for_each_weight(random, [&](StoredMatrix& w, WeightRole role) {
    const bool is_matrix = role == WeightRole::kMatrix;
    const float* data = is_matrix                   ? &(*pool)[offsets.below(kOffsets)]
                        : role == WeightRole::kGain ? &kOne
                                                    : &kZero;
    w = {reinterpret_cast<const char*>(data), FloatType::kF32,  w.rows, w.columns,
         is_matrix ? w.columns : 0,           is_matrix ? 1 : 0};
  });
  random.owner = pool;
  return random;
}

}  // namespace scissorhands
