#include "oracle/cases/model_shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"

namespace scissorhands {
namespace {

/// The first of `keys` that the config has, or else `fallback`. Families name the same size
/// differently.
Index size_in(const JsonValue& config, std::initializer_list<std::string_view> keys,
              std::optional<Index> fallback = std::nullopt, Index largest = 4096) {
  for (const std::string_view key : keys) {
    if (config[key]) return config[key].integer(1, largest);
  }
  return fallback ? *fallback : config[*keys.begin()].integer(1, largest);
}

Index read_kv_heads(const JsonValue& config, Index query_heads) {
  if (config["multi_query"].boolean_or(false) &&
      !config["new_decoder_architecture"].boolean_or(false))
    return 1;
  if (config["multi_query_attention"].boolean_or(false))
    return size_in(config, {"multi_query_group_num"}, 1);
  if (const JsonValue nested = config["attn_config"]; nested && nested["kv_n_heads"])
    return size_in(nested, {"kv_n_heads"});
  return size_in(config, {"num_key_value_heads", "num_kv_heads", "n_kv_heads", "n_head_kv"},
                 query_heads);
}

std::vector<ModelShape::Heads> read_heads(const JsonValue& config, const std::string& family,
                                          Index query_heads) {
  if (config["kv_lora_rank"]) {
    const Index rank = size_in(config, {"kv_lora_rank"});
    const Index rotated = size_in(config, {"qk_rope_head_dim"});
    return {{{query_heads, 1, rank + rotated}, rank},
            {{query_heads, query_heads, size_in(config, {"qk_nope_head_dim"}) + rotated},
             size_in(config, {"v_head_dim"})}};
  }
  const Index kv_heads = read_kv_heads(config, query_heads);
  if (query_heads % kv_heads != 0)
    config.refuse(fmt::format("has {} KV heads, which do not divide its {} query heads", kv_heads,
                              query_heads));
  // Gemma's configs leave out a head dimension of 256, which is not their width over their heads.
  Index dim =
      size_in(config, {"head_dim", "kv_channels", "d_kv"}, family.starts_with("gemma") ? 256 : 0);
  if (dim == 0)
    dim = size_in(config, {"hidden_size", "n_embd", "n_embed", "d_model"}, std::nullopt, 1 << 20) /
          query_heads;
  if (dim == 0) config.refuse("has more heads than its hidden size");
  return {{{query_heads, kv_heads, dim}, size_in(config, {"v_head_dim"}, dim)}};
}

void set_model_heads(Recipe& recipe, const ModelShape::Heads& heads) {
  const HeadShape& shape = recipe.setup.heads = heads.shape;
  recipe.kv_heads = {shape.kv_heads, shape.kv_heads};
  recipe.group = {shape.group(), shape.group()};
  recipe.head_dim = {shape.head_dim, shape.head_dim};
  recipe.setup.features.value_dim = heads.value_dim == shape.head_dim ? 0 : heads.value_dim;
}

/// Nothing if the loader would not take this config, as for another family or quantised weights.
std::optional<ModelShape> shape_as_loaded(const JsonValue& json) {
  try {
    const ModelConfig model = read_config(json);
    return ModelShape{.heads = {{model.heads, model.heads.head_dim}},
                      .sliding_window = model.narrowest_window(),
                      .softcap = model.attention_softcap,
                      .query_scalar = model.query_scalar};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

ModelShape shape_by_common_keys(const JsonValue& config) {
  const std::string family = config["model_type"].string_or("");
  const Index query_heads =
      size_in(config, {"num_attention_heads", "n_head", "n_heads", "num_heads"});
  ModelShape model{
      .heads = read_heads(config, family, query_heads),
      .sliding_window = config["use_sliding_window"].boolean_or(true)
                            ? config["sliding_window"].integer_or(0, 0)
                            : 0,
      .softcap = config["attn_logit_softcapping"].real_or(0),
      .has_sinks = family == "gpt_oss",
      .has_alibi = family == "bloom" || config["alibi"].boolean_or(false) ||
                   (config["attn_config"] && config["attn_config"]["alibi"].boolean_or(false))};
  if (model.softcap < 0) config["attn_logit_softcapping"].refuse("must not be negative");
  if (const JsonValue scalar = config["query_pre_attn_scalar"]) {
    if (scalar.real() <= 0) scalar.refuse("must be above zero");
    model.query_scalar = scalar.real();
  }
  return model;
}

}  // namespace

std::optional<double> ModelShape::own_scale() const {
  if (!query_scalar || *query_scalar == static_cast<double>(heads.front().shape.head_dim))
    return std::nullopt;
  return 1 / std::sqrt(*query_scalar);
}

std::string ModelShape::describe() const {
  std::vector<std::string> parts = map_each(heads, [](const Heads& form) {
    return fmt::format("{} query heads on {} of dimension {}", form.shape.query_heads,
                       form.shape.kv_heads, form.shape.head_dim);
  });
  if (const auto scale = own_scale()) parts.push_back(fmt::format("scale={:.6g}", *scale));
  if (sliding_window > 0) parts.push_back(fmt::format("sliding_window={}", sliding_window));
  if (softcap > 0) parts.push_back(fmt::format("softcap={}", softcap));
  if (has_sinks) parts.emplace_back("sink_logits");
  if (has_alibi) parts.emplace_back("alibi");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> ModelShape::features_beyond(const Support& support) const {
  const AttendOnly form = support.attend_only.value_or(AttendOnly{});
  std::vector<std::string> missing;
  if (own_scale() && support.declared.usual_scale != 0) missing.emplace_back("scale");
  if (sliding_window > 0 && !form.sliding_window.takes(sliding_window))
    missing.emplace_back("sliding_window");
  if (softcap > 0 && !form.softcap.takes(softcap)) missing.emplace_back("softcap");
  if (has_sinks && !form.sink_logits.is_declared) missing.emplace_back("sink_logits");
  if (has_alibi && !form.alibi.is_declared) missing.emplace_back("alibi");
  return missing;
}

void ModelShape::impose(Factors& factors, const Support& support) const {
  if (support.role() == Role::kSelection)
    throw Unsupported("a selection has no heads, so leave out --like");
  std::vector<Heads> taken;
  std::string objection;
  for (const Heads& form : heads) {
    Recipe plainest;
    for (const Factor& factor : factors) factor.levels.front()(plainest);
    set_model_heads(plainest, form);
    plainest.setup.attention.sliding_window = plainest.window.least;
    plainest.setup.attention.scale = usual_scale(form.shape.head_dim);
    plainest.setup.options = {
        support.policy,         1, 1, 0, 1, 0, support.counts.front(), support.thresholds.front(),
        support.formats.front()};
    if (const auto problem = support.objection(plainest.setup)) {
      objection = *problem;
    } else {
      taken.push_back(form);
    }
  }
  if (taken.empty()) throw Unsupported("the subject does not take the model's shape: " + objection);
  // The last factor has the last word on each size.
  for (Factor& factor : factors) {
    if (factor.name == "kv_heads" || factor.name == "group" || factor.name == "head_dim" ||
        factor.name == "value_dim")
      factor.levels.resize(1);
    if (factor.name == "scale" && own_scale() && support.declared.usual_scale == 0)
      factor.levels = {[scale = own_scale()](Recipe& recipe) { recipe.scale = scale; }};
  }
  factors.push_back(factor_of("model", taken, set_model_heads));
  if (!support.attend_only) return;

  const std::vector<std::string> missing = features_beyond(support);
  const auto levels_of = [&](std::string_view name,
                             bool is_in_model) -> std::vector<Factor::Level>* {
    std::vector<Factor::Level>& levels = std::ranges::find(factors, name, &Factor::name)->levels;
    if (is_in_model && std::ranges::count(missing, name) == 0) return &levels;
    levels.resize(1);
    return nullptr;
  };
  if (auto* levels = levels_of("sliding_window", sliding_window > 0)) {
    // Many models have layers with the window and layers without.
    levels->resize(support.attend_only->sliding_window.may_be_off ? 1 : 0);
    levels->emplace_back(
        [window = sliding_window](Recipe& recipe) { recipe.window = {window, window}; });
  }
  if (auto* levels = levels_of("softcap", softcap > 0))
    *levels = {[cap = softcap](Recipe& recipe) { recipe.setup.attention.softcap = cap; }};
  if (auto* levels = levels_of("sink_logits", has_sinks))
    levels->erase(levels->begin(), levels->end() - 1);
  if (auto* levels = levels_of("alibi", has_alibi))
    levels->erase(levels->begin(), levels->end() - 1);
}

ModelShape read_model_shape(const Path& config_file) {
  const JsonValue file = JsonValue::read(config_file);
  const JsonValue config = file["text_config"] ? file["text_config"] : file;
  const std::optional<ModelShape> loaded = shape_as_loaded(config);
  return loaded ? *loaded : shape_by_common_keys(config);
}

}  // namespace scissorhands
