// Warnings about options that were given to eval or generate, and that change nothing.
#pragma once

#include <span>

#include "oracle/cli/command.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

/// Warns if the option has a value other than `fallback`. `since` ends the sentence.
void warn_unused(Invocation& call, const std::string& option, std::string_view since,
                 std::string_view fallback = "");

/// Of the cache's options, --timeout and --seed. Call it before --budget gets its default. `draws`
/// says whether the command itself has a use for the seed.
void warn_of_unused_cache_options(Invocation& call, std::span<const CacheRequest> caches,
                                  bool draws);

}  // namespace scissorhands
