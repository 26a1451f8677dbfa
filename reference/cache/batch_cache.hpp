// One layer's caches for a batch of sequences, behind plain vectors of numbers.
#pragma once

#include <span>

#include "reference/attention/spec.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

class HeadCache;

class BatchCache {
 public:
  BatchCache(Index batch, const HeadShape& heads, const AttentionSpec& attention,
             CacheOptions options);
  BatchCache(const BatchCache&) = delete;
  BatchCache& operator=(const BatchCache&) = delete;
  ~BatchCache();

  /// Takes any number of steps, evicting on the way. q and the result are [T, Hq, D], and k and v
  /// [T, Hkv, D]. Throws InputError, before any change, if a key or value does not fit the format.
  std::vector<double> feed(Index sequence, std::span<const double> q, std::span<const double> k,
                           std::span<const double> v);
  void reset(Index sequence);

  Index steps(Index sequence) const;
  /// Each KV head's positions, ascending. All heads hold equally many.
  std::vector<std::vector<Index>> held(Index sequence) const;
  /// [held, Hkv, D], as stored.
  std::vector<double> keys(Index sequence) const;
  std::vector<double> values(Index sequence) const;

 private:
  HeadShape heads_;
  AttentionSpec attention_;
  CacheOptions options_;
  std::vector<std::vector<HeadCache>> caches_;  // [batch][Hkv]
};

}  // namespace scissorhands
