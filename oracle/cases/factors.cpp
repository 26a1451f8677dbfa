#include "oracle/cases/factors.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "oracle/cases/choice_factors.hpp"
#include "oracle/cases/size_classes.hpp"
#include "oracle/subjects/pages.hpp"

namespace scissorhands {
namespace {

std::vector<Index> counts_in(const Choices& choices) {
  return map_each(choices.values, [](double value) { return static_cast<Index>(value); });
}

Factor type_factor(const std::vector<FloatType>& types) {
  return factor_of("type", types, [](Recipe& recipe, FloatType type) { recipe.setup.type = type; });
}

Factor rows_factor(const Classes& classes, const Support& support) {
  Factor factor = member_factor("rows", &Recipe::rows, classes);
  if (support.attend_only && support.attend_only->is_paged() && support.attend_only->shuffles &&
      support.max_batch > 1) {
    factor.levels.emplace_back([rows = cut({{8, 12}}, support.max_batch).front()](Recipe& recipe) {
      recipe.rows = rows;
      recipe.has_system_prompt = true;
    });
  }
  return factor;
}

/// One factor with a level for each pair of theirs. Any third factor then meets every such pair.
Factor product_of(const Factor& first, const Factor& second) {
  Factor product{first.name};
  for (const Factor::Level& one : first.levels) {
    for (const Factor::Level& other : second.levels) {
      product.levels.emplace_back([one, other](Recipe& recipe) {
        one(recipe);
        other(recipe);
      });
    }
  }
  return product;
}

Factors shape_factors(const Support& support, Tier tier) {
  const bool is_large = tier == Tier::kLarge;
  const Classes rows =
      is_large ? Classes{{1, 3}, {257, 300}} : Classes{{1, 1}, {2, 4}, {5, 16}, {17, 48}, {65, 80}};
  const Classes kv_heads = is_large ? Classes{{1, 2}, {8, 8}, {64, 64}}
                                    : Classes{{1, 1}, {2, 3}, {4, 7}, {8, 8}, {9, 24}, {32, 32}};
  const Classes groups =
      is_large ? Classes{{1, 4}, {33, 127}, {128, 128}}
               : Classes{{1, 1}, {2, 4}, {5, 7}, {8, 8}, {9, 16}, {17, 31}, {24, 24}, {32, 32}};
  const Classes dims = is_large ? Classes{{8, 16}, {64, 64}, {128, 128}, {256, 256}}
                                : Classes{{8, 16},    {17, 63},   {64, 64},  {65, 127},
                                          {128, 128}, {129, 255}, {256, 256}};
  const bool takes_any_scale = support.declared.usual_scale == 0;
  return {rows_factor(up_to(rows, support.max_batch), support),
          member_factor("kv_heads", &Recipe::kv_heads, up_to(kv_heads, support.max_kv_heads)),
          member_factor("group", &Recipe::group,
                        support.groups.empty() ? up_to(groups, support.max_group)
                                               : among(groups, support.groups, true)),
          member_factor("head_dim", &Recipe::head_dim,
                        among(dims, support.head_dims, support.limits_head_dim)),
          type_factor(support.types),
          factor_of("scale", consecutive(0, takes_any_scale ? 2 : 1),
                    [](Recipe& recipe, Index level) { recipe.has_unusual_scale = level != 0; })};
}

/// One for each key. Its first level leaves the option to the subject.
Factors tuning_factors(const Support& support) {
  std::map<std::string, std::vector<std::string>> by_key;
  for (const std::string& choice : support.tuning)
    by_key[choice.substr(0, choice.find('='))].push_back(choice);
  Factors factors;
  for (const auto& [key, choices] : by_key) {
    if (support.attend_only && support.attend_only->is_paged() && key == "page_size") continue;
    factors.push_back(factor_of(key + "=", choices, [](Recipe& recipe, const std::string& choice) {
      recipe.setup.tuning.push_back(choice);
    }));
    factors.back().levels.insert(factors.back().levels.begin(), [](Recipe&) {});
  }
  return factors;
}

/// The declared values, or else `usual` ones; and first of all "off", if that is allowed.
template <class Setter>
Factor choice_factor(std::string name, const Choices& choices, const std::vector<double>& usual,
                     Setter set) {
  Factor factor = factor_of(
      std::move(name), choices.values.empty() && choices.is_declared ? usual : choices.values, set);
  if (choices.may_be_off) factor.levels.insert(factor.levels.begin(), [](Recipe&) {});
  return factor;
}

Factor queries_factor(const AttendOnly& form, Tier tier) {
  const Classes usual = tier == Tier::kLarge ? Classes{{1, 1}, {2, 70}, {1025, 2100}}
                                             : Classes{{1, 1}, {2, 8}, {9, 70}, {129, 300}};
  const std::vector<Index> declared = counts_in(form.query_lengths);
  const Classes classes =
      declared.empty() ? up_to(usual, form.max_query_length) : among(usual, declared, true);
  return factor_of(
      "queries", classes,
      [fewest = declared.empty() ? 1 : declared.front()](Recipe& recipe, const SizeClass& queries) {
        recipe.queries = queries;
        recipe.fewest_queries = fewest;
      });
}

Factor window_factor(const Choices& choices) {
  Factor factor = choice_factor("sliding_window", choices, {}, [](Recipe& recipe, double window) {
    recipe.window = {static_cast<Index>(window), static_cast<Index>(window)};
  });
  if (choices.is_declared && choices.values.empty()) {
    factor.levels.insert(factor.levels.end(),
                         {[](Recipe& recipe) { recipe.window = {1, 1}; },
                          [](Recipe& recipe) { recipe.window = {2, 8}; },
                          [](Recipe& recipe) { recipe.window = {9, 260}; },
                          [](Recipe& recipe) { recipe.window_follows_length = true; }});
  }
  return factor;
}

Factor codes_factor(const AttendOnly& form) {
  Factor factor{"codes"};
  if (!form.needs_codes) factor.levels.emplace_back([](Recipe&) {});
  for (const ByteFormat format : form.codes) {
    for (const ScaleKind scales : form.scales) {
      factor.levels.emplace_back([format, scales](Recipe& recipe) {
        recipe.setup.features.codes = format;
        recipe.setup.features.scales = scales;
      });
    }
  }
  return factor;
}

Factor pool_factor(const AttendOnly& form, Tier tier) {
  Classes pages{{0, 0}};
  if (form.places_pages && form.shuffles) {
    pages.push_back(tier == Tier::kLarge ? SizeClass{66'000, 70'000} : SizeClass{300, 700});
    if (tier == Tier::kSmall) pages.push_back({4200, 4600});
  }
  Factor factor = member_factor("pool", &Recipe::pool_pages, pages);
  // A view of 2^30 elements may reach past 2^31 by its strides.
  for (Index exponent = form.strided ? 30 : 31; form.far_pages && exponent <= 32; ++exponent)
    factor.levels.emplace_back(
        [exponent](Recipe& recipe) { recipe.setup.placement.far_exponent = exponent; });
  return factor;
}

Factors call_factors(const AttendOnly& form, Tier tier) {
  using enum InputKind;
  const bool is_large = tier == Tier::kLarge;
  const Classes lengths =
      is_large ? Classes{{65, 600}, {32'769, 34'000}, {65'537, 67'000}, {131'073, 133'000}}
               : Classes{{2, 32}, {33, 256}, {257, 512}, {513, 1100}, {2049, 4200}, {8193, 9300}};
  std::vector<InputKind> inputs{kGaussian, kNeedles, kStrongAmongWeak, kRisingLogits, kHugeValues};
  if (!is_large) {
    inputs.insert(inputs.end(), {kPeaked, kRepeatedKeys, kZeroQueries, kExtremeLogits,
                                 kDistantLogits, kSink, kOneHotValues, kOutliers});
  }
  Factors factors{member_factor("length", &Recipe::length, up_to(lengths, form.max_length)),
                  member_factor("inputs", &Recipe::inputs, inputs)};
  if (!form.is_paged()) return factors;
  const std::vector<std::string> choices = page_size_choices(form);
  factors.insert(factors.end(),
                 {factor_of("page_size", consecutive(0, std::ssize(choices)),
                            [choices, sizes = form.page_sizes](Recipe& recipe, Index level) {
                              recipe.page_size = sizes[level];
                              if (level > 0) recipe.setup.tuning.push_back(choices[level]);
                            }),
                  pool_factor(form, tier),
                  factor_of("table", std::vector<Index>{0, 1000}, [](Recipe& recipe, Index slack) {
                    recipe.setup.placement.table_slack = slack;
                  })});
  return factors;
}

Factors cache_factors(const Support& support) {
  using enum InputKind;
  std::vector<InputKind> inputs{kGaussian, kPeaked, kRepeatedKeys, kExtremeLogits, kSink};
  if (ranks_by_weights(support.policy)) inputs.push_back(kVanishingWeights);
  std::vector<std::optional<KvFormat>> formats{std::nullopt};
  std::ranges::copy_if(support.formats, std::back_inserter(formats), is_quantised);
  return {
      member_factor("length", &Recipe::length, Classes{{3, 8}, {9, 70}, {129, 300}, {513, 700}}),
      member_factor("history", &Recipe::history,
                    {History::kTwoEvictions, History::kManyEvictions, History::kLongChunks}),
      member_factor("inputs", &Recipe::inputs, inputs),
      factor_of("format", formats,
                [](Recipe& recipe, std::optional<KvFormat> format) {
                  if (format) recipe.setup.options.kv = *format;
                }),
      factor_of(
          "sink",
          support.declared.no_sink == 0 ? std::vector<Index>{0, 4, 33} : std::vector<Index>{0},
          [](Recipe& recipe, Index sink) { recipe.setup.options.sink = sink; }),
      factor_of("count", support.counts,
                [](Recipe& recipe, CountRule rule) { recipe.setup.options.count = rule; }),
      factor_of("threshold", support.thresholds,
                [](Recipe& recipe, ThresholdRule rule) { recipe.setup.options.threshold = rule; })};
}

}  // namespace

Factors feature_factors(const AttendOnly& form, Tier tier) {
  const auto flag = [](bool is_declared) {
    return is_declared ? std::vector<Index>{0, 1} : std::vector<Index>{0};
  };
  const auto per_head = [](std::string name, const Choices& choices,
                           std::vector<double> Features::* member) {
    return choice_factor(std::move(name), choices, {NAN}, [member](Recipe& recipe, double value) {
      recipe.setup.features.*member = {value};
    });
  };
  return {queries_factor(form, tier), window_factor(form.sliding_window),
          // Ordinary logits feel the first of these caps, and models have the others.
          choice_factor("softcap", form.softcap, {1.5, 30, 50},
                        [](Recipe& recipe, double cap) { recipe.setup.attention.softcap = cap; }),
          per_head("sink_logits", form.sink_logits, &Features::sink_logits),
          per_head("alibi", form.alibi, &Features::alibi_slopes), codes_factor(form),
          factor_of("value_dim", form.value_dims.empty() ? std::vector<Index>{0} : form.value_dims,
                    [latent = form.latent](Recipe& recipe, Index dim) {
                      recipe.setup.features.value_dim = dim;
                      recipe.setup.features.latent = latent;
                    }),
          factor_of("empty_rows", flag(form.conventions.empty_rows != EmptyRows::kNever),
                    [](Recipe& recipe, Index on) { recipe.has_empty_rows = on != 0; }),
          factor_of("strides", flag(form.strided),
                    [](Recipe& recipe, Index on) { recipe.setup.placement.strides = on; }),
          factor_of("shared_prefix", flag(form.is_paged() && form.shuffles),
                    [](Recipe& recipe, Index on) { recipe.setup.placement.shares_pages = on; }),
          factor_of("page_runs", flag(form.is_paged() && form.shuffles),
                    [](Recipe& recipe, Index on) { recipe.setup.placement.page_runs = on; })};
}

Factors served_factors(const Support& support) {
  using enum InputKind;
  Factors factors = all_factors(support, Tier::kSmall);
  const auto named = [&](std::string_view name) {
    return std::ranges::find(factors, name, &Factor::name);
  };
  const auto replace = [&](const Factor& factor) { *named(factor.name) = factor; };
  std::vector<FloatType> types = support.types;
  if (types.size() > 1) std::erase(types, FloatType::kF32);
  replace(type_factor(types));
  replace({"scale", {[](Recipe&) {}}});
  replace(rows_factor(cut({{1, 2}, {8, 16}, {65, 80}}, support.max_batch), support));
  replace(
      member_factor("kv_heads", &Recipe::kv_heads, cut({{2, 2}, {8, 8}}, support.max_kv_heads)));
  if (support.groups.empty()) {
    replace(member_factor("group", &Recipe::group,
                          cut({{4, 4}, {5, 7}, {8, 8}, {12, 12}}, support.max_group)));
  }
  replace(product_of(*named("group"),
                     member_factor("head_dim", &Recipe::head_dim,
                                   among({{64, 64}, {128, 128}}, support.head_dims, false))));
  factors.erase(named("head_dim"));
  replace(member_factor("length", &Recipe::length,
                        cut({{257, 600}, {1025, 1300}, {2049, 2300}, {4097, 4400}, {8193, 8500}},
                            support.attend_only->max_length)));
  replace(member_factor(
      "inputs", &Recipe::inputs,
      {kNeedles, kGaussian, kExtremeLogits, kRisingLogits, kHugeValues, kSink, kOutliers}));
  return factors;
}

Factors all_factors(const Support& support, Tier tier) {
  Factors factors = shape_factors(support, tier);
  const auto add = [&](const Factors& more) {
    factors.insert(factors.end(), more.begin(), more.end());
  };
  add(tuning_factors(support));
  if (support.attend_only) {
    add(call_factors(*support.attend_only, tier));
    add(feature_factors(*support.attend_only, tier));
  } else if (support.role() == Role::kCompression) {
    factors.erase(std::ranges::find(factors, "rows", &Factor::name));
    add(prompt_factors(support, tier));
  } else if (support.role() == Role::kSelection) {
    add(selection_factors(support, tier));
  } else {
    add(cache_factors(support));
  }
  return factors;
}

}  // namespace scissorhands
