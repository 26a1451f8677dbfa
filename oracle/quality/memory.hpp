// What a cache costs at serving time, from a model's dimensions alone.
#pragma once

#include "reference/cache/options.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

struct MemoryRequest {
  ModelConfig model;  ///< only its layers, heads and windows count
  Index batch = 1;
  Index context = 0;
  CacheRequest cache;
  std::optional<Index> weight_bytes;
  Index device_bytes = 0;
};

struct MemoryEstimate {
  MemoryRequest request;
  std::optional<Index> budget;
  Index full_bytes = 0;  ///< for the whole batch
  Index cache_bytes = 0;
  /// How many sequences fit beside the weights, if their size is known.
  std::optional<Index> largest_full_batch, largest_batch;
};

MemoryEstimate estimate_memory(const MemoryRequest& request);

}  // namespace scissorhands
