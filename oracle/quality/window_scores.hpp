// A sweep's units for perplexity. Their clusters are left for the caller to set.
#pragma once

#include "oracle/quality/device_runs.hpp"
#include "oracle/quality/sweep.hpp"

namespace scissorhands {

/// With the reference. KL and agreement are with the first of `caches`. A policy in Python is asked
/// about all the windows together.
std::vector<SweepUnit> score_windows(const Checkpoint& model, std::span<const Window> windows,
                                     std::span<const CacheRequest> caches);

/// On a device, side by side. `decoder_for` gives the subject that takes a cache's format.
std::vector<SweepUnit> score_windows(const std::function<ModelSubject&(KvFormat)>& decoder_for,
                                     std::span<const Window> windows,
                                     std::span<const CacheRequest> caches);

}  // namespace scissorhands
