#include "oracle/cases/draw_features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "oracle/cases/draw.hpp"
#include "oracle/cases/draw_setup.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

/// A latent value is part of its key, so the key must be at least as long.
void fit_latent_dims(CacheSetup& setup, const Support& support) {
  Index& value_dim = setup.features.value_dim;
  if (value_dim <= setup.heads.head_dim) return;
  const double oddness = setup.has_usual_scale() ? 0 : setup.attention.scale;
  const Index rest = support.limits_head_dim ? 0 : std::min<Index>(setup.heads.head_dim, 64);
  set_heads(setup, support, setup.heads.kv_heads, setup.heads.group(), value_dim + rest);
  if (oddness != 0) setup.attention.scale = oddness;
  if (value_dim > setup.heads.head_dim) value_dim = support.attend_only->value_dims.front();
}

void draw_head_terms(CacheSetup& setup, Index longest) {
  Random random{draw::seed()};
  const auto replace_any = [&](std::vector<double>& numbers, const auto& draw_one) {
    if (numbers.empty()) return;
    const double declared = numbers.front();
    numbers.resize(setup.heads.query_heads);
    for (double& x : numbers)
      x = round_to(std::isnan(declared) ? draw_one() : declared, FloatType::kF32);
  };
  // A sink mostly weighs about as much as some part of the row. Now and then its exponential
  // overflows or underflows, unless the maximum is taken off it.
  replace_any(setup.features.sink_logits, [&] {
    if (random.chance(0.12)) return random.chance(0.5) ? 130.0 : -130.0;
    return 2 * random.normal() + random.uniform() * std::log(static_cast<double>(longest));
  });
  // A slope is at times so slight that even the first token of a long row keeps some weight.
  const double halvings = std::max(8.0, std::log2(static_cast<double>(longest)));
  replace_any(setup.features.alibi_slopes,
              [&] { return std::exp2(-0.25 - halvings * random.uniform()); });
}

RowPlan& longest_of(CallPlan& call) {
  return *std::ranges::max_element(call, {}, &RowPlan::length);
}

/// The longest row has a number of the class. Other rows decode, or are whole prompts, or lie
/// between.
void draw_queries(CallPlan& call, const SizeClass& queries) {
  if (queries.most == 1) return;
  const Index most = draw_length(queries);
  const bool are_equal = draw::chance(25);
  for (RowPlan& row : call)
    row.queries =
        are_equal ? most : draw::one_of({1, most, draw::between(1, std::min(most, row.length))});
  longest_of(call).queries = most;
}

/// A call needs a second row for some features. This adds one at a random place, if it may.
void add_row(CallPlan& call, Index length, const Support& support) {
  if (std::ssize(call) >= support.max_batch) return;
  call.insert(call.begin() + draw::between(0, std::ssize(call)), {length, 1, draw::seed()});
}

void add_empty_rows(CallPlan& call, const Support& support) {
  if (call.size() <= 2 && std::ssize(call) < support.max_batch) return add_row(call, 0, support);
  if (call.size() == 1) return;
  const Index kept = &longest_of(call) - call.data();
  const Index surely = (kept + draw::between(1, std::ssize(call) - 1)) % std::ssize(call);
  for (Index row = 0; row < std::ssize(call); ++row) {
    if (row == surely || (row != kept && draw::chance(20))) call[row].length = 0;
  }
}

/// Makes sure that one more row in each call goes on past the prefix, if the longest does.
void draw_shared_prefix(Plan& plan, const Recipe& recipe, const Support& support) {
  const Index longest = plan.longest_row();
  plan.shared_tokens =
      draw_length({std::min(longest, std::max<Index>(1, recipe.page_size)),
                   std::min(longest, std::max(recipe.page_size, longest / 2) + 1)});
  for (CallPlan& call : plan.calls) {
    if (call.size() == 1) add_row(call, 1, support);
    RowPlan& source = longest_of(call);
    RowPlan& other = call[(&source - call.data() + 1) % call.size()];
    other.length =
        std::max(other.length, std::min(source.length, plan.shared_tokens + draw::between(1, 20)));
  }
}

/// The prompt fills whole pages, and every row goes on past it.
void draw_system_prompt(Plan& plan, Index page_size) {
  constexpr Index kSpread = 64;
  plan.setup.placement.shares_pages = 1;
  plan.shared_tokens = page_size * (ceil_div(kShortestSystemPrompt, page_size) +
                                    draw::between(0, kSpread / page_size));
  for (CallPlan& call : plan.calls) {
    for (RowPlan& row : call)
      row.length = std::max(row.length, plan.shared_tokens + draw::between(1, 20));
  }
}

/// It hides some of the longest row, however long. The windows of models are powers of two.
Index draw_wide_window(Index longest) {
  if (draw::chance(50)) return draw_length({ceil_div(longest, 4), longest});
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(longest)));
}

}  // namespace

Index draw_length(const SizeClass& lengths) {
  const Index length = draw_size(lengths);
  if (draw::chance(50)) return length;
  const Index tile =
      Index{1} << draw::between(0, std::bit_width(static_cast<std::size_t>(length)) - 1);
  return std::clamp(length / tile * tile + draw::between(-1, 1), lengths.least, lengths.most);
}

void draw_features(Plan& plan, const Recipe& recipe, const Support& support) {
  CacheSetup& setup = plan.setup;
  setup.features = recipe.setup.features;
  setup.placement = recipe.setup.placement;
  setup.attention.softcap = recipe.setup.attention.softcap;
  if (setup.features.latent) fit_latent_dims(setup, support);
  if (recipe.has_system_prompt) {
    draw_system_prompt(plan, recipe.page_size);
  } else if (setup.placement.shares_pages != 0) {
    draw_shared_prefix(plan, recipe, support);
  }
  const Index longest = plan.longest_row();
  setup.attention.sliding_window = recipe.window_follows_length ? draw_wide_window(longest)
                                   : recipe.window.most > 0     ? draw_length(recipe.window)
                                                                : 0;
  draw_head_terms(setup, longest);
  setup.placement.pool_pages = draw_size(recipe.pool_pages);
  if (setup.placement.strides != 0) setup.placement.strides = draw::between(1, 1'000'000);
  for (CallPlan& call : plan.calls) {
    draw_queries(call, recipe.queries);
    if (recipe.has_empty_rows) add_empty_rows(call, support);
  }
}

}  // namespace scissorhands
