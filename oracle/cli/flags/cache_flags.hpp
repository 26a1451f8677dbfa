// The cache's options as flags.
#pragma once

#include "oracle/cli/command.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

/// Without `default_kv` or `default_budget` the command sets one itself, and says which in the
/// help.
Options cache_options(const std::optional<std::string>& default_kv,
                      const std::optional<std::string>& default_budget = "20%",
                      const std::string& budget_help = "");
/// The same, without what compresses a prompt.
Options step_wise_cache_options(const std::string& default_kv, const std::string& default_budget,
                                const std::string& budget_help);
/// The same, without the values that only the reference has.
Options subject_cache_options();

/// A flag overrides the preset.
CacheRequest read_cache(const Invocation& call);
/// One for each combination of the flags' comma lists, with the last flag changing fastest.
std::vector<CacheRequest> read_caches(const Invocation& call);

/// For a command whose input is itself a prompt, of `whole_prompt` tokens, which errors call
/// `what`. Turns `--prompt-tokens all` into that number, and refuses a larger one.
void set_prompt(CacheRequest& request, Index whole_prompt, std::string_view what);
/// For a command that measures what follows the prompt in a window: its length, or 0 for none.
Index prompt_of_windows(const CacheRequest& request);

}  // namespace scissorhands
