#include "oracle/contract/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "oracle/contract/codes.hpp"
#include "oracle/contract/feature_fields.hpp"
#include "oracle/contract/prompt_fields.hpp"
#include "reference/base/parse.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;
using Setup = const CacheSetup&;
using View = std::string_view;

/// A cache option that is a number of tokens or steps, from `kLeast` up.
template <auto kOption, auto kSent, Index kLeast>
Field size_field(View name, Turn turn, const Field::Asking& asking) {
  return {
      .name = name,
      .asking = asking,
      .text = [](Setup setup) -> Text { return std::to_string(setup.options.*kOption); },
      .read = [](CacheSetup& setup, View text,
                 View what) { setup.options.*kOption = parse_integer(text, what, kLeast); },
      .send = [](Setup setup, sh_cache_config& config) { config.*kSent = setup.options.*kOption; },
      .shrinking = {.turn = turn,
                    .simpler =
                        [](Setup setup, const Support&) {
                          return Texts{
                              std::to_string(kLeast),
                              std::to_string(std::max(kLeast, setup.options.*kOption / 2))};
                        },
                    .size = [](Setup setup) { return setup.options.*kOption; }}};
}

/// How such an option is asked for, if it is always a plain number.
template <auto kAsked, Index kLeast>
Field::Asking asked_as_number(View placeholder, View help) {
  return {placeholder, help,
          [](CacheRequest& request, View text, View what) {
            request.*kAsked = parse_integer(text, what, kLeast);
          },
          [](const CacheRequest& request) { return std::to_string(request.*kAsked); }};
}

/// A cache option that is one of `kNames`. The first is the paper's, and the simplest.
template <auto kOption, auto kAsked, auto kSent, auto kTaken, const auto& kNames,
          const auto& kCodes>
Field rule_field(View name, Turn turn, View help) {
  using Rule = decltype(kCodes[0].value);
  return {
      .name = name,
      .asking = {"RULE", help,
                 [](CacheRequest& request, View text, View what) {
                   request.*kAsked = parse_enum<Rule>(text, what, kNames);
                 },
                 [](const CacheRequest& request) {
                   return std::string(kNames[static_cast<std::size_t>(request.*kAsked)]);
                 }},
      .text = [](Setup setup) -> Text {
        return std::string(kNames[static_cast<std::size_t>(setup.options.*kOption)]);
      },
      .read = [](CacheSetup& setup, View text,
                 View what) { setup.options.*kOption = parse_enum<Rule>(text, what, kNames); },
      .send =
          [](Setup setup, sh_cache_config& config) {
            config.*kSent = code_of(setup.options.*kOption, kCodes);
          },
      .is_taken =
          [](Setup setup, const Support& support) {
            return std::ranges::count(support.*kTaken, setup.options.*kOption) > 0;
          },
      .shrinking = {.turn = turn,
                    .simpler = [](Setup, const Support&) { return Texts{std::string(kNames[0])}; },
                    .oddities = [](Setup setup) -> Index {
                      return setup.options.*kOption != Rule{};
                    }}};
}

// A subject has one policy, so none is sent to it. The help is the list of policies.
Field policy_field() {
  return {.name = "policy",
          .asking = {"P", "",
                     [](CacheRequest& request, View text, View what) {
                       request.policy = find_policy(text, what).name;
                     }},
          .text = [](Setup setup) -> Text { return setup.options.policy; }};
}

Field budget_field() {
  return size_field<&CacheOptions::budget, &sh_cache_config::budget, 1>(
      "budget", Turn::kBudget,
      {"B", "tokens that a head may keep, or a share of the sequence",
       [](CacheRequest& request, View text, View what) {
         request.budget = Budget::parse(text, what);
       }});
}

Field window_field() {
  return size_field<&CacheOptions::window, &sh_cache_config::window, 1>(
      "window", Turn::kWindow,
      asked_as_number<&CacheRequest::window, 1>(
          "W", "steps over which marks are counted (default: 400)"));
}

Field recent_field() {
  return size_field<&CacheOptions::recent, &sh_cache_config::recent, 0>(
      "recent", Turn::kRecent,
      asked_as_number<&CacheRequest::recent, 0>(
          "R", "newest tokens that are never dropped (default: 10)"));
}

Field drop_field() {
  const auto read = [](CacheRequest& request, View text, View what) {
    const bool is_share = trim(text).ends_with('%');
    request.drop = is_share ? std::nullopt : std::optional(parse_integer(text, what, 1));
    request.drop_share = is_share ? std::optional(Budget::parse(text, what)) : std::nullopt;
  };
  const auto text = [](const CacheRequest& request) -> std::string {
    if (request.drop) return std::to_string(*request.drop);
    return request.drop_share ? request.drop_share->text() : "";
  };
  return size_field<&CacheOptions::drop, &sh_cache_config::drop, 1>(
      "drop", Turn::kDrop,
      {"M", "tokens dropped at a time, or a share of the budget (default: half)", read, text});
}

Field sink_field() {
  Field field = size_field<&CacheOptions::sink, &sh_cache_config::sink, 0>(
      "sink", Turn::kSink,
      {"N", "first tokens that are never dropped (default: 0; for streaming, 4)",
       [](CacheRequest& request, View text, View what) {
         request.sink = parse_integer(text, what, 0);
       },
       [](const CacheRequest& request) {
         return std::to_string(request.sink.value_or(request.kind().default_sink));
       }});
  field.is_taken = [](Setup setup, const Support& support) {
    return setup.options.sink == 0 || support.declared.no_sink == 0;
  };
  field.refused_as = "a sink";
  return field;
}

Field count_field() {
  return rule_field<&CacheOptions::count, &CacheRequest::count, &sh_cache_config::count,
                    &Support::counts, kCountRuleNames, kCountCodes>(
      "count", Turn::kCount, "low, high or rate (default: low)");
}

Field threshold_field() {
  return rule_field<&CacheOptions::threshold, &CacheRequest::threshold, &sh_cache_config::threshold,
                    &Support::thresholds, kThresholdRuleNames, kThresholdCodes>(
      "threshold", Turn::kThreshold, "step for 1/t, or held for 1/n (default: step)");
}

// It decides each layer's budget, and so is no part of any one layer's setup.
Field layer_budget_field() {
  return {.name = "layer-budget",
          .asking = {
              "L", "uniform, ramp, or a JSON file with a weight for each layer (default: uniform)",
              [](CacheRequest& request, View text, View) {
                request.layer_budget = LayerBudget::parse(std::string(text));
              },
              [](const CacheRequest& request) { return request.layer_budget.name; }}};
}

KvFormat parse_format(View text, View what) {
  return static_cast<KvFormat>(parse_choice(text, what, format_names()));
}

// Its help is the list of formats, which depends on the command.
Field kv_field() {
  return {.name = "kv",
          .asking = {"FORMAT", "",
                     [](CacheRequest& request, View text, View what) {
                       request.kv = parse_format(text, what);
                     }},
          .text = [](Setup setup) -> Text { return std::string(name(setup.options.kv)); },
          .read = [](CacheSetup& setup, View text,
                     View what) { setup.options.kv = parse_format(text, what); },
          .send =
              [](Setup setup, sh_cache_config& config) {
                config.kv_format = code_of(setup.options.kv, kFormatCodes);
              },
          .is_taken =
              [](Setup setup, const Support& support) {
                return std::ranges::count(support.formats, setup.options.kv) > 0;
              },
          .shrinking = {.turn = Turn::kFormat,
                        .simpler =
                            [](Setup setup, const Support&) {
                              return Texts{std::string(name(kv_format_of(setup.type)))};
                            },
                        .oddities = [](Setup setup) -> Index {
                          return is_quantised(setup.options.kv);
                        }}};
}

Field scale_field() {
  return {
      .name = "scale",
      .scope = Field::Scope::kAttention,
      .text = [](Setup setup) -> Text { return fmt::format("{}", setup.attention.scale); },
      .read = [](CacheSetup& setup, View text,
                 View what) { setup.attention.scale = parse_real(text, what); },
      .send = [](Setup setup, sh_cache_config& config) { config.scale = setup.attention.scale; },
      .is_taken =
          [](Setup setup, const Support& support) {
            return support.declared.usual_scale == 0 || setup.has_usual_scale();
          },
      .unusual = {"1", "0.5", "0.3", "0.05"},
      .shrinking = {.turn = Turn::kAttention,
                    .simpler =
                        [](Setup setup, const Support&) {
                          return Texts{fmt::format("{}", usual_scale(setup.heads.head_dim))};
                        },
                    .oddities = [](Setup setup) -> Index { return !setup.has_usual_scale(); }}};
}

Field fill_field() {
  return {
      .name = "fill",
      .scope = Field::Scope::kSubject,
      .text = [](Setup setup) -> Text { return setup.fill ? std::to_string(*setup.fill) : "none"; },
      .read =
          [](CacheSetup& setup, View text, View what) {
            setup.fill.reset();
            if (text != "none") setup.fill = parse_integer(text, what, 0, 255);
          },
      .send =
          [](Setup setup, sh_cache_config& config) {
            config.fill = setup.fill ? int{*setup.fill} : int{SH_NO_FILL};
          },
      // A report blames the poison in unused slots only if the failure goes away with zeros.
      .shrinking = {.turn = Turn::kFill,
                    .simpler =
                        [](Setup, const Support& support) {
                          return support.attend_only ? Texts{"0"} : Texts{};
                        },
                    .oddities = [](Setup setup) -> Index { return setup.fill != 0; }}};
}

Field tuning_field() {
  return {
      .name = "tuning",
      .scope = Field::Scope::kSubject,
      .text = [](Setup setup) -> Text { return fmt::format("{}", fmt::join(setup.tuning, "\n")); },
      .read = [](CacheSetup& setup, View text, View) { setup.tuning = split(text, "\n"); },
      .shrinking = {.turn = Turn::kTuning,
                    .simpler = [](Setup, const Support&) { return Texts{""}; },
                    .oddities = [](Setup setup) { return std::ssize(setup.tuning); }}};
}

}  // namespace

std::span<const Field> fields() {
  static const std::vector<Field> table = with_feature_fields(
      {policy_field(), budget_field(), window_field(), recent_field(), drop_field(), sink_field(),
       count_field(), threshold_field(), layer_budget_field(), kv_field(), prompt_tokens_field(),
       observe_field(), pool_field(), scale_field(), fill_field(), tuning_field()});
  return table;
}

std::span<const Field* const> fields_in_shrinking_order() {
  static const std::vector<const Field*> ordered = [] {
    std::vector<const Field*> all;
    for (const Field& field : fields()) all.push_back(&field);
    std::ranges::sort(all, {},
                      [](const Field* field) { return std::pair(field->shrinking.turn, field); });
    return all;
  }();
  return ordered;
}

const Field* find_field(std::string_view name) {
  const auto found = std::ranges::find(fields(), name, &Field::name);
  return found == fields().end() ? nullptr : &*found;
}

std::vector<std::pair<std::string, std::string>> texts_of(const CacheSetup& setup,
                                                          Field::Scope scope) {
  std::vector<std::pair<std::string, std::string>> texts;
  for (const Field& field : fields()) {
    if (field.scope != scope || field.text == nullptr) continue;
    if (Text text = field.text(setup)) texts.emplace_back(field.name, *std::move(text));
  }
  return texts;
}

sh_cache_config config_of(const CacheSetup& setup) {
  sh_cache_config config{.size = sizeof(sh_cache_config),
                         .io_type = code_of(setup.type, kTypeCodes),
                         .batch = setup.batch,
                         .query_heads = setup.heads.query_heads,
                         .kv_heads = setup.heads.kv_heads,
                         .head_dim = setup.heads.head_dim,
                         .guard_bytes = kGuardBytes};
  for (const Field& field : fields()) {
    if (field.send != nullptr) field.send(setup, config);
  }
  return config;
}

}  // namespace scissorhands
