// How sizes of caches are shown.
#pragma once

#include "oracle/quality/memory.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

Section present(const MemoryEstimate& estimate);

/// "3.61 MiB, against 18.00 MiB for a full cache (20.1% of it)".
std::string describe_saving(Index cache_bytes, Index full_bytes);

}  // namespace scissorhands
