#include "oracle/quality/memory_report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace scissorhands {
namespace {

std::string describe_budget(const CacheRequest& cache, std::optional<Index> tokens) {
  if (!tokens) return "-";
  const std::string asked = cache.budget.text();
  return asked.ends_with('%') ? fmt::format("{} ({})", *tokens, asked) : asked;
}

std::string describe_windows(const ModelConfig& model, Index context) {
  const Index window = model.narrowest_window();
  if (window == 0 || window >= context) return "";
  return fmt::format(
      "{} of the {} layers have a sliding window, and hold at most {} in either cache.\n",
      std::ranges::count(model.sliding_windows, window), model.layers, counted(window, "token"));
}

}  // namespace

Section present(const MemoryEstimate& estimate) {
  const MemoryRequest& request = estimate.request;
  const auto batch = [](std::optional<Index> largest) {
    return largest ? with_commas(*largest) : "give --weight-memory";
  };
  const std::string kv(name(request.cache.kv));
  const Table table{{"cache", "budget", "kv", "size", "bytes", "largest batch"},
                    {{"full", "-", std::string(name(usual_type_beside(request.cache.kv))),
                      in_binary_units(estimate.full_bytes), with_commas(estimate.full_bytes),
                      batch(estimate.largest_full_batch)},
                     {request.cache.policy, describe_budget(request.cache, estimate.budget), kv,
                      in_binary_units(estimate.cache_bytes), with_commas(estimate.cache_bytes),
                      batch(estimate.largest_batch)}}};
  return {
      .title = "Memory",
      .headline = fmt::format("{} of {}: {}", counted(request.batch, "sequence"),
                              counted(request.context, "token"),
                              describe_saving(estimate.cache_bytes, estimate.full_bytes)),
      .tables = {table},
      .details = describe_windows(request.model, request.context) +
                 (request.weight_bytes
                      ? fmt::format("The largest batch is what fits in {} beside {} of weights, "
                                    "with nothing for activations.\n",
                                    in_binary_units(request.device_bytes),
                                    in_binary_units(*request.weight_bytes))
                      : ""),
      .json = {{"full_bytes", estimate.full_bytes},
               {"cache_bytes", estimate.cache_bytes},
               {"budget", estimate.budget},
               {"weight_bytes", request.weight_bytes},
               {"device_bytes", request.device_bytes},
               {"largest_full_batch", estimate.largest_full_batch},
               {"largest_batch", estimate.largest_batch}}};
}

std::string describe_saving(Index cache_bytes, Index full_bytes) {
  const double share = static_cast<double>(cache_bytes) / static_cast<double>(full_bytes);
  return fmt::format("{}, against {} for a full cache ({})", in_binary_units(cache_bytes),
                     in_binary_units(full_bytes),
                     share > 1 ? "this budget saves nothing, as that holds fewer tokens"
                               : fmt::format("{:.1f}% of it", 100 * share));
}

}  // namespace scissorhands
