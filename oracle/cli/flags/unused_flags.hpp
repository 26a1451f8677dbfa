// Warnings about options that were given to eval or generate, and that change nothing.
#pragma once

#include <span>

#include "oracle/cli/command.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

/// `draws` says whether the command itself has a use for the seed, apart from its caches.
void warn_of_unused_seed_and_timeout(Invocation& call, std::span<const CacheRequest> caches,
                                     bool draws);

}  // namespace scissorhands
