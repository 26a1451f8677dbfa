#include "oracle/cli/flags/unused_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/contract/fields.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

bool has_use_for(const CacheRequest& cache, std::string_view option) {
  if (option == "budget" || option == "layer-budget") return cache.kind().has_budget();
  return option == "policy" || option == "kv" || option == "prompt-tokens" ||
         std::ranges::count(cache.kind().options, option) > 0;
}

}  // namespace

void warn_unused(Invocation& call, const std::string& option, std::string_view since,
                 std::string_view fallback) {
  if (call.has(option) && call.text(option) != fallback)
    call.note(fmt::format("warning: --{} is not used, since {}", option, since));
}

void warn_of_unused_cache_options(Invocation& call, std::span<const CacheRequest> caches,
                                  bool draws) {
  const auto no_cache = [&](const auto& has_use) { return std::ranges::none_of(caches, has_use); };
  const std::string since = fmt::format("--policy {} does not read it", call.text("policy"));
  for (const Field& field : fields()) {
    if (field.asking.read != nullptr &&
        no_cache([&](const CacheRequest& cache) { return has_use_for(cache, field.name); })) {
      warn_unused(call, std::string(field.name), since);
    }
  }
  if (no_cache([](const CacheRequest& cache) { return cache.policy == "scissorhands"; }))
    warn_unused(call, "preset", since, "paper");
  if (!no_cache([](const CacheRequest& cache) { return cache.own_kind != nullptr; })) return;
  if (call.text("device") == "reference")
    warn_unused(call, "timeout", "there is no --device, and no policy in Python", "30");
  if (!draws && no_cache([](const CacheRequest& cache) { return cache.policy == "random"; }))
    warn_unused(call, "seed", "nothing in this run is random", "0");
}

}  // namespace scissorhands
