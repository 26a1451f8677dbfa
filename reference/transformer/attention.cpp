#include "reference/transformer/attention.hpp"

#include <fmt/core.h>

#include <array>

#include "reference/base/random.hpp"
#include "reference/cache/layer_feed.hpp"
#include "reference/cache/windowed_layers.hpp"

namespace scissorhands {

ReferenceAttention::ReferenceAttention(const ModelConfig& config, const CacheRequest& request,
                                       Index length)
    : heads_(config.heads), length_(length) {
  std::vector<CacheOptions> options = options_of_layers(request, config, length);
  for (Index layer = 0; layer < config.layers; ++layer) {
    for (Index head = 0; head < heads_.kv_heads; ++head) {
      options[layer].seed = Random{request.seed, caches_.size()}.bits();
      options[layer].head = head;
      caches_.emplace_back(options[layer], heads_.head_dim, attention_of(config, layer),
                           fmt::format("layer {}, head {}", layer, head));
    }
  }
}

Matrix ReferenceAttention::attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) {
  Matrix out(q.rows(), q.cols());
  feed_together(std::array{LayerFeed{heads(layer), 0, q.rows()}}, q, k, v, out);
  return out;
}

}  // namespace scissorhands
