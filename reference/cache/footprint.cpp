#include "reference/cache/footprint.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

Index slots_of_head(const CacheOptions& layer, Index length) {
  if (!layer.kind().drops_tokens()) return length;
  if (layer.prompt == 0) return layer.budget + 1;
  return std::min(layer.budget, layer.prompt) + length - layer.prompt;
}

}  // namespace

Index cache_bytes(const CacheRequest& request, const HeadShape& heads, Index layers, Index length) {
  const PolicyKind& kind = request.kind();
  Index total = 0;
  for (const CacheOptions& layer : request.resolve(length, layers)) {
    const Index slots = heads.kv_heads * slots_of_head(layer, length);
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

Index full_cache_bytes(const CacheRequest& request, const HeadShape& heads, Index layers,
                       Index length) {
  CacheRequest full = full_cache_request();
  full.kv = kv_format_of(usual_type_beside(request.kv));
  return cache_bytes(full, heads, layers, length);
}

}  // namespace scissorhands
