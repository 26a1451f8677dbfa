#include "oracle/quality/memory.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/cache/footprint.hpp"

namespace scissorhands {

MemoryEstimate estimate_memory(const MemoryRequest& request) {
  const Index full = full_cache_bytes(request.cache, request.model, request.context);
  const Index budgeted = cache_bytes(request.cache, request.model, request.context);
  MemoryEstimate estimate{
      .request = request,
      .budget = mean_budget(request.cache, request.model.layers, request.context)};
  if (__builtin_mul_overflow(full, request.batch, &estimate.full_bytes) ||
      __builtin_mul_overflow(budgeted, request.batch, &estimate.cache_bytes)) {
    throw InputError("--batch: the caches would take more than 2^63 bytes; check the sizes");
  }
  if (request.weight_bytes) {
    const Index room = std::max<Index>(0, request.device_bytes - *request.weight_bytes);
    estimate.largest_full_batch = room / full;
    estimate.largest_batch = room / budgeted;
  }
  return estimate;
}

}  // namespace scissorhands
