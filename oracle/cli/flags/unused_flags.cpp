#include "oracle/cli/flags/unused_flags.hpp"

#include <algorithm>

namespace scissorhands {

void warn_of_unused_seed_and_timeout(Invocation& call, std::span<const CacheRequest> caches,
                                     bool draws) {
  // A policy in Python can hang, and is given the seed.
  const auto is_in_python = [](const CacheRequest& cache) { return cache.own_kind != nullptr; };
  if (std::ranges::any_of(caches, is_in_python)) return;
  if (call.text("device") == "reference")
    call.warn_if_given("timeout", "there is no --device, and no policy in Python");
  if (!draws && std::ranges::count(caches, "random", &CacheRequest::policy) == 0)
    call.warn_if_given("seed", "nothing in this run is random");
}

}  // namespace scissorhands
