#include "reference/cache/windowed_layers.hpp"

#include "reference/cache/policy.hpp"

namespace scissorhands {

std::vector<CacheOptions> options_of_layers(const CacheRequest& request, const ModelConfig& model,
                                            Index length) {
  std::vector<CacheOptions> layers = request.resolve(length, model.layers);
  if (model.sliding_windows.empty() || !request.kind().has_budget()) return layers;
  CacheRequest full = full_cache_request();
  full.kv = request.kv;
  const std::vector<CacheOptions> whole = full.resolve(length, model.layers);
  for (Index layer = 0; layer < model.layers; ++layer) {
    const Index window = model.sliding_window(layer);
    if (window > 0 && window <= layers[layer].budget) layers[layer] = whole[layer];
  }
  return layers;
}

}  // namespace scissorhands
