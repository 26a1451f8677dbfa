#include "oracle/cli/cache_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kMostCombinations = 1000;
// The preset looks at the policy, and every other flag overrides it.
constexpr std::array kFlags{"policy", "preset",    "window",       "recent", "drop", "sink",
                            "count",  "threshold", "layer-budget", "budget", "kv"};

void set(CacheRequest& request, const std::string& flag, const std::string& value) {
  if (flag == "preset") {
    apply_preset(value, request);
  } else {
    request.set(flag, value, "--");
  }
}

std::vector<std::string> values_of(const Invocation& call, const std::string& flag) {
  const std::string& text = call.text(flag);
  std::error_code missing;
  if (flag == "layer-budget" && std::filesystem::exists(text, missing)) return {text};
  const std::vector<std::string> values = split(text, ",");
  return values.empty() ? std::vector{text} : values;  // so that the error names the flag
}

}  // namespace

Options cache_options(const std::optional<std::string>& default_kv,
                      const std::optional<std::string>& default_budget,
                      const std::string& budget_help) {
  std::vector<std::string_view> names;
  for (const PolicyKind& kind : policies()) names.push_back(kind.name);
  return {{"policy", "P", fmt::format("{}", fmt::join(names, ", ")), "scissorhands"},
          {"budget", "B", "tokens that a head may keep, or a share of the sequence" + budget_help,
           default_budget},
          {"preset", "NAME",
           "paper, or tuned: --count high --threshold held --drop 10% --recent 30", "paper"},
          {"window", "W", "steps over which marks are counted (default: 400)"},
          {"recent", "R", "newest tokens that are never dropped (default: 10)"},
          {"drop", "M", "tokens dropped at a time, or a share of the budget (default: half)"},
          {"sink", "N", "first tokens that are never dropped (default: 0; for streaming, 4)"},
          {"count", "RULE", "low, high or rate (default: low)"},
          {"threshold", "RULE", "step for 1/t, or held for 1/n (default: step)"},
          {"layer-budget", "L",
           "uniform, ramp, or a JSON file with a weight for each layer (default: uniform)"},
          {"kv", "FORMAT",
           std::string("f64, f32, f16, bf16 or int4") +
               (default_kv ? "" : " (default: f64, or f16 on a device)"),
           default_kv}};
}

Options subject_cache_options() {
  Options options = cache_options("f16");
  std::ranges::find(options, "policy", &Option::name)->help = "scissorhands or full";
  std::ranges::find(options, "kv", &Option::name)->help = "f32, f16, bf16 or int4";
  return options;
}

CacheRequest read_cache(const Invocation& call) {
  CacheRequest request{.seed = call.seed()};
  for (const char* flag : kFlags) {
    if (call.has(flag)) set(request, flag, call.text(flag));
  }
  return request;
}

std::vector<CacheRequest> read_caches(const Invocation& call) {
  std::vector<CacheRequest> requests{{.seed = call.seed()}};
  for (const char* flag : kFlags) {
    if (!call.has(flag)) continue;
    const std::vector<std::string> values = values_of(call, flag);
    if (requests.size() * values.size() > kMostCombinations) {
      throw InputError("--{}: the lists make more than {} combinations; shorten them", flag,
                       kMostCombinations);
    }
    std::vector<CacheRequest> combined;
    for (const CacheRequest& request : requests) {
      for (const std::string& value : values) set(combined.emplace_back(request), flag, value);
    }
    requests = std::move(combined);
  }
  return requests;
}

}  // namespace scissorhands
