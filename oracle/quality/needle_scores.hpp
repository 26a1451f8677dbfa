// A sweep's units for the task needle. Replies are greedy, and agreement is with the first cache's.
#pragma once

#include "oracle/quality/device_runs.hpp"
#include "oracle/quality/needle.hpp"
#include "oracle/quality/sweep.hpp"

namespace scissorhands {

/// `cache` as it applies to this question. Unless a number was asked for, a prompt that is to be
/// compressed has all but the last token, so that the whole reply comes from the compressed cache.
CacheRequest cache_for(const Needle& needle, const CacheRequest& cache);

struct NeedleScorer {
  const Tokenizer& tokenizer;
  std::span<const CacheRequest> caches;
  std::vector<Token> end_tokens;
  Index context = 0;  ///< which a budget in percent is a share of

  /// With the reference. The unit's cluster is left for the caller to set.
  SweepUnit score(const Checkpoint& model, const Needle& needle) const;
  /// On a device. `decoder_for` gives the subject that takes a cache's format.
  SweepUnit score(const std::function<ModelSubject&(KvFormat)>& decoder_for,
                  const Needle& needle) const;
};

}  // namespace scissorhands
