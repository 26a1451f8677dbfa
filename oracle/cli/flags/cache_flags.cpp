#include "oracle/cli/flags/cache_flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "oracle/cli/flags/virtual_flags.hpp"
#include "oracle/contract/codes.hpp"
#include "oracle/contract/prompt_fields.hpp"
#include "oracle/contract/requests.hpp"
#include "oracle/quality/python_policy.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kMostCombinations = 1000;
constexpr Seconds kDefaultTimeout{30};

/// What differs between the commands that have these flags.
struct Choices {
  std::vector<std::string_view> policies, formats;
  std::optional<std::string> default_kv, default_budget;
  std::string budget_help;
  bool has_prompts = false;
  std::optional<std::string> default_policy = CacheRequest{}.policy;
};

Options options_with(const Choices& choices) {
  Options options;
  for (const Field& field : fields()) {
    if (field.asking.read == nullptr) continue;
    if (!choices.has_prompts && std::ranges::count(kPromptOptions, field.name) > 0) continue;
    Option& option =
        options.emplace_back(Option{std::string(field.name), std::string(field.asking.placeholder),
                                    std::string(field.asking.help)});
    if (field.name == "policy") {
      option.help = fmt::format("{}", fmt::join(choices.policies, ", "));
      option.fallback = choices.default_policy;
    } else if (field.name == "kv") {
      option.help = fmt::format("{}{}", fmt::join(choices.formats, ", "),
                                choices.default_kv ? "" : " (default: f64, or f16 on a device)");
      option.fallback = choices.default_kv;
    } else if (field.name == "budget") {
      option.help += choices.budget_help;
      option.fallback = choices.default_budget;
      options.push_back({"preset", "NAME",
                         "paper, or tuned: --count high --threshold held --drop 10% --recent 30",
                         "paper"});
    }
  }
  return options;
}

/// The preset looks at the policy, and every other flag overrides it. The two that decide the
/// memory come last, so that they change fastest down a sweep's table.
std::vector<std::string> flags_in_reading_order() {
  std::vector<std::string> flags{"policy", "preset", "budget", "kv"};
  for (const Field& field : fields()) {
    if (field.asking.read == nullptr || std::ranges::count(flags, field.name) > 0) continue;
    flags.emplace(flags.end() - 2, field.name);
  }
  return flags;
}

void set(const Invocation& call, CacheRequest& request, const std::string& flag,
         const std::string& value) {
  if (flag == "preset") {
    apply_preset(value, request);
  } else if (flag == "policy" && names_python_policy(value)) {
    request.policy = value;
    request.own_kind =
        open_python_policy(value, call.has("timeout") ? read_timeout(call) : kDefaultTimeout);
  } else {
    set_option(request, flag, value, "--");
  }
}

std::vector<std::string> values_of(const Invocation& call, const std::string& flag) {
  const std::string& text = call.text(flag);
  std::error_code missing;
  const bool may_be_a_file =
      flag == "layer-budget" || (flag == "policy" && names_python_policy(text));
  if (may_be_a_file && std::filesystem::exists(text, missing)) return {text};
  const std::vector<std::string> values = split(text, ",");
  if (flag == "prompt-tokens" && values.size() > 1) {
    throw InputError(
        "--prompt-tokens: takes one value, since all settings must score the same tokens");
  }
  return values.empty() ? std::vector{text} : values;  // so that the error names the flag
}

/// An option that would change nothing is a mistake, as when the policy was forgotten.
void refuse_idle_options(const Invocation& call, std::span<const CacheRequest> requests) {
  for (const std::string option : {"observe", "pool"}) {
    const auto reads_it = [&](const CacheRequest& request) {
      return std::ranges::count(request.kind().options, option) > 0;
    };
    if (!call.has(option) || std::ranges::any_of(requests, reads_it)) continue;
    throw InputError("--{}: is for snapkv, pyramidkv and adakv, and --policy names none of them",
                     option);
  }
  if (call.has("drop") && call.has("prompt-tokens")) {
    throw InputError(
        "--drop: does not go with --prompt-tokens, after which all is dropped at once");
  }
}

/// Scripts pass these whatever the policy, so they cost a warning and are not refused.
void warn_of_unread_options(const Invocation& call, std::span<const CacheRequest> requests) {
  const auto warn_unless = [&](const std::string& option, const auto& reads_it) {
    if (std::ranges::none_of(requests, reads_it, &CacheRequest::kind))
      call.warn_if_given(option, "--policy names no policy that reads it");
  };
  for (const PolicyKind& reader : policies()) {
    for (const std::string_view option : reader.options) {
      warn_unless(std::string(option), [&](const PolicyKind& kind) {
        return std::ranges::count(kind.options, option) > 0;
      });
    }
  }
  for (const char* option : {"budget", "layer-budget"})
    warn_unless(option, &PolicyKind::has_budget);
  warn_unless("preset", [](const PolicyKind& kind) { return kind.name == "scissorhands"; });
}

}  // namespace

Options cache_options(const std::optional<std::string>& default_kv,
                      const std::optional<std::string>& default_budget,
                      const std::string& budget_help) {
  std::vector<std::string_view> names = map_each(policies(), &PolicyKind::name);
  names.emplace_back("or your own FILE.py[#NAME]");
  return options_with({names, format_names(), default_kv, default_budget, budget_help, true});
}

Options step_wise_cache_options(const std::string& default_kv, const std::string& default_budget,
                                const std::string& budget_help) {
  std::vector<std::string_view> names;
  for (const PolicyKind& kind : policies()) {
    if (!kind.needs_prompt()) names.push_back(kind.name);
  }
  return options_with({names, format_names(), default_kv, default_budget, budget_help});
}

Options subject_cache_options() {
  std::vector<std::string_view> formats;
  formats.reserve(kFormatCodes.size());
  for (const Code<KvFormat>& code : kFormatCodes) formats.push_back(name(code.value));
  // The default policy is the subject's, which is known only once that has started.
  return options_with({.policies = {"the subject's own, which is the default, or full"},
                       .formats = formats,
                       .default_kv = "f16",
                       .default_budget = "20%",
                       .default_policy = std::nullopt});
}

void set_prompt(CacheRequest& request, Index whole_prompt, std::string_view what) {
  if (request.prompt_tokens == kWholePrompt) request.prompt_tokens = whole_prompt;
  if (request.prompt_tokens > whole_prompt) {
    throw InputError("--prompt-tokens: is {}, but {} has only {} tokens; give at most that, or all",
                     *request.prompt_tokens, what, whole_prompt);
  }
}

Index prompt_of_windows(const CacheRequest& request) {
  if (request.prompt_tokens == kWholePrompt) {
    throw InputError(
        "--prompt-tokens: all would leave nothing of a window to measure; give a number");
  }
  return request.prompt_tokens.value_or(0);
}

CacheRequest read_cache(const Invocation& call) {
  CacheRequest request{.seed = call.seed()};
  for (const std::string& flag : flags_in_reading_order()) {
    if (call.has(flag)) set(call, request, flag, call.text(flag));
  }
  refuse_idle_options(call, {&request, 1});
  warn_of_unread_options(call, {&request, 1});
  return request;
}

std::vector<CacheRequest> read_caches(const Invocation& call) {
  std::vector<CacheRequest> requests{{.seed = call.seed()}};
  for (const std::string& flag : flags_in_reading_order()) {
    if (!call.has(flag)) continue;
    const std::vector<std::string> values = values_of(call, flag);
    if (requests.size() * values.size() > kMostCombinations) {
      throw InputError("--{}: the lists make more than {} combinations; shorten them", flag,
                       kMostCombinations);
    }
    std::vector<CacheRequest> combined;
    for (const CacheRequest& request : requests) {
      for (const std::string& value : values)
        set(call, combined.emplace_back(request), flag, value);
    }
    requests = std::move(combined);
  }
  refuse_idle_options(call, requests);
  warn_of_unread_options(call, requests);
  return requests;
}

}  // namespace scissorhands
