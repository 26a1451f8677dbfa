#include "oracle/cli/flags/unused_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace scissorhands {

void warn_unused(Invocation& call, const std::string& option, std::string_view reason,
                 std::string_view fallback) {
  if (call.has(option) && call.text(option) != fallback)
    call.note(fmt::format("warning: --{} has no effect: {}", option, reason));
}

void warn_of_unused_seed_and_timeout(Invocation& call, std::span<const CacheRequest> caches,
                                     bool draws) {
  // A policy in Python can hang, and is given the seed.
  const auto is_in_python = [](const CacheRequest& cache) { return cache.own_kind != nullptr; };
  if (std::ranges::any_of(caches, is_in_python)) return;
  if (call.text("device") == "reference")
    warn_unused(call, "timeout", "there is no --device, and no policy in Python", "30");
  if (!draws && std::ranges::count(caches, "random", &CacheRequest::policy) == 0)
    warn_unused(call, "seed", "nothing in this run is random", "0");
}

}  // namespace scissorhands
