#include "reference/transformer/attention.hpp"

#include <fmt/core.h>

#include "reference/base/parallel.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {

ReferenceAttention::ReferenceAttention(const ModelConfig& config, const CacheRequest& request,
                                       Index length)
    : heads_(config.heads) {
  std::vector<CacheOptions> options = request.resolve(length, config.layers);
  for (Index layer = 0; layer < config.layers; ++layer) {
    for (Index head = 0; head < heads_.kv_heads; ++head) {
      options[layer].seed = Random{request.seed, caches_.size()}.bits();
      caches_.emplace_back(options[layer], heads_.head_dim, attention_of(config, layer),
                           fmt::format("layer {}, head {}", layer, head));
    }
  }
}

Matrix ReferenceAttention::attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) {
  const Index dim = heads_.head_dim;
  const Index group_width = heads_.group() * dim;
  Matrix out(q.rows(), q.cols());
  parallel_for(heads_.kv_heads, [&](Index head) {
    caches_[layer * heads_.kv_heads + head].feed(
        q.middleCols(head * group_width, group_width), k.middleCols(head * dim, dim),
        v.middleCols(head * dim, dim), out.middleCols(head * group_width, group_width));
  });
  return out;
}

}  // namespace scissorhands
