#include "reference/cache/footprint.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"
#include "reference/cache/windowed_layers.hpp"

namespace scissorhands {
namespace {

Index slots_of_head(const CacheOptions& layer, Index length) {
  if (!layer.kind().drops_tokens()) return length;
  if (layer.prompt == 0) return layer.budget + 1;
  return std::min(layer.budget, layer.prompt) + length - layer.prompt;
}

}  // namespace

Index cache_bytes(const CacheRequest& request, const ModelConfig& model, Index length) {
  const HeadShape& heads = model.heads;
  const std::vector<CacheOptions> layers = options_of_layers(request, model, length);
  Index total = 0;
  for (Index number = 0; number < model.layers; ++number) {
    const CacheOptions& layer = layers[number];
    const PolicyKind& kind = layer.kind();
    const Index window = model.sliding_window(number);
    const Index held = slots_of_head(layer, length);
    const Index slots = heads.kv_heads * (window > 0 ? std::min(held, window) : held);
    const Index slot = 2 * codec_of(layer.kv).row_bytes(heads.head_dim) +
                       (layer.prompt > 0 ? 0 : kind.slot_bytes(layer));
    Index bytes = 0;
    if (__builtin_mul_overflow(slots, slot, &bytes) ||
        __builtin_add_overflow(bytes, heads.kv_heads * kind.head_bytes, &bytes) ||
        __builtin_add_overflow(total, bytes, &total)) {
      throw InputError("the cache would take more than 2^63 bytes; check the sizes");
    }
  }
  return total;
}

std::optional<Index> mean_budget(const CacheRequest& request, Index layers, Index length) {
  if (!request.kind().has_budget()) return std::nullopt;
  Index total = 0;
  for (const CacheOptions& layer : request.resolve(length, layers)) total += layer.budget;
  return total / layers;
}

Index full_cache_bytes(const CacheRequest& request, const ModelConfig& model, Index length) {
  CacheRequest full = full_cache_request();
  full.kv = kv_format_of(usual_type_beside(request.kv));
  return cache_bytes(full, model, length);
}

}  // namespace scissorhands
