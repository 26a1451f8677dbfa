#include "oracle/cases/cache_plans.hpp"

#include <algorithm>
#include <bit>

#include "oracle/cases/draw.hpp"
#include "oracle/cases/draw_setup.hpp"
#include "oracle/cases/script.hpp"
#include "oracle/cases/work.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

/// The first value, which is the paper's, comes half the time or more.
template <class T>
T mostly_first(const std::vector<T>& choices) {
  return chance(40) ? choices.front() : draw::element(choices);
}

void draw_policy(CacheOptions& options, const Support& support) {
  options.policy = support.policy;
  const Index budget = options.budget;
  if (options.policy != kDefaultPolicy) {
    if (support.declared.no_sink == 0)
      options.sink =
          one_of({0, 1, 4, 4, between(0, budget), between(0, budget), budget - 1, budget});
    return fit_to_budget(options);
  }
  options.window = one_of({1, between(2, 6), between(2, 6), between(2, budget + 2),
                           between(budget, 3 * budget + 2), 400});
  options.recent = chance(4) ? budget : one_of({0, 1, 2, between(0, budget / 2)});
  options.sink = support.declared.no_sink == 0 && chance(25) ? between(1, 3) : 0;
  options.drop = one_of({1, 2, budget / 2, budget / 2, between(1, budget)});
  options.count = mostly_first(support.counts);
  options.threshold = mostly_first(support.thresholds);
  fit_to_budget(options);
}

/// Mostly a few tokens; else around a warp or a tile, where loops have their edges.
Index draw_budget() {
  const Index kind = between(0, 99);
  if (kind < 55) return between(1, 8);
  if (kind < 80) return between(9, 24);
  return (kind < 93 ? 32 : kind < 98 ? 64 : 128) + between(-2, 3);
}

/// A prompt, then a few single steps, in every sequence.
void set_prompt(Plan& plan, Index tokens) {
  const auto each = [&](Index count) {
    return Action{.tokens = std::vector<Index>(plan.setup.batch, count)};
  };
  plan.script = {each(tokens), each(1), each(1), each(1)};
}

/// A sink leaves every other token with the same count, so positions decide the whole selection.
/// The rules take the ties from opposite ends, and `by_the_paper` makes sure of the paper's.
void make_many_ties(Plan& plan, const Support& support, bool by_the_paper) {
  CacheOptions& options = plan.setup.options;
  options.budget = between(2200, 4400);
  draw_policy(options, support);
  options.window = between(1, 4);
  options.recent = 4;
  options.drop = between(options.budget / 4, options.budget / 2);
  if (by_the_paper) options.count = support.counts.front();
  plan.inputs = ranks_by_weights(support.policy) ? InputKind::kVanishingWeights : InputKind::kSink;

  set_heads(plan.setup, support, 1, 1, 8);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1);
}

/// A huge budget of which only the first slots are used, so the memory need never be touched.
/// The last sequence begins 2^31 or 2^32 elements into K.
void make_far_offsets(Plan& plan, const Support& support, Index batch) {
  set_heads(plan.setup, support, 2, 1, 128);
  const auto row = std::bit_floor(static_cast<std::uint64_t>(plan.setup.heads.kv_width()));
  CacheOptions& options = plan.setup.options;
  options.budget = std::min<Index>((Index{1} << 31) / static_cast<Index>(row), Index{1} << 23) - 1;
  options.drop = options.budget / 2;
  options.count = support.counts.front();
  options.threshold = support.thresholds.front();
  plan.setup.fill.reset();
  set_batch(plan, support, batch);
  set_prompt(plan, between(2, 6));
}

void make_long_sums(Plan& plan, const Support& support) {
  CacheOptions& options = plan.setup.options;
  options.budget = one_of({1024, 2048, 3072}) + between(-2, 2);
  draw_policy(options, support);
  plan.inputs = draw_inputs_of_long_sums();
  set_heads(plan.setup, support, 1, one_of({1, 2}), 16);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1);
}

/// The paper's sizes and above. Most tokens are marked low on most steps, so with the paper's
/// rule, which `by_the_paper` asks for, the counts of the oldest are sure to pass 255.
void make_wide_counters(Plan& plan, const Support& support, bool by_the_paper) {
  CacheOptions& options = plan.setup.options;
  options.budget = between(520, 640);
  draw_policy(options, support);
  options.window = by_the_paper ? 400 : between(260, 900);
  options.recent = 10;
  options.drop = options.budget / 2;
  plan.inputs = draw::element<InputKind>(
      {InputKind::kGaussian, InputKind::kPeaked, InputKind::kRepeatedKeys});
  if (by_the_paper) {
    options.count = support.counts.front();
    plan.inputs = InputKind::kPeaked;
  }
  set_heads(plan.setup, support, 1, one_of({1, 4}), 64);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1 + 2 * options.drop);
}

/// The widest heads, over a whole tile of slots.
void make_widest_heads(Plan& plan, const Support& support) {
  plan.setup.options.budget = 255;
  draw_policy(plan.setup.options, support);
  set_widest_heads(plan.setup, support);
  set_batch(plan, support, 1);
  set_prompt(plan, plan.setup.options.budget - 1);
}

/// A small cache that lives past `position`, so that a narrow position or step count wraps.
void make_far_positions(Plan& plan, const Support& support, Index position) {
  CacheOptions& options = plan.setup.options;
  options.budget = between(120, 140);
  draw_policy(options, support);
  options.recent = 4;
  options.sink = std::min<Index>(options.sink, 4);  // so that far positions compete
  options.drop = options.budget - 16;
  set_heads(plan.setup, support, 1, 1, 8);
  set_batch(plan, support, 1);
  set_prompt(plan, position + 4 * options.budget);
}

/// Many sequences or heads, each with a few tokens and one eviction.
void make_crowd(Plan& plan, const Support& support, Index batch, Index kv_heads, Index group) {
  plan.setup.options.budget = between(4, 12);
  draw_policy(plan.setup.options, support);
  set_heads(plan.setup, support, kv_heads, group, 16);
  set_batch(plan, support, batch);
  set_prompt(plan, plan.setup.options.budget);
}

}  // namespace

Plan draw_small_cache(const Support& support) {
  Plan plan;
  CacheSetup& setup = plan.setup;
  const auto first_scripted = static_cast<Index>(InputKind::kNearThreshold);
  plan.inputs = chance(33) ? static_cast<InputKind>(
                                 between(first_scripted, static_cast<Index>(InputKind::kHairline)))
                           : draw_random_inputs(false);
  draw_types(setup, support, plan.inputs == InputKind::kNarrowGroups ? 80 : 20);
  const Index budget = setup.options.budget = draw_budget();
  draw_policy(setup.options, support);

  const bool is_long = budget > kLongestShortRow;
  // Inputs that dictate the attention need an axis for each token that is held.
  draw_small_setup(plan, support, is_long, is_scripted(plan.inputs) ? budget + 1 : 1);

  // Faults in moving a token or clearing its slot show only at the next eviction.
  // A cache that drops one token a step takes a budget's worth of steps to turn over.
  const Index turnover = support.policy == kDefaultPolicy ? setup.options.drop : budget;
  const Index length = budget + 1 + between(0, is_long ? 1 : 3) * turnover + between(0, 8);
  plan.script = *scripts(setup, setup.batch * length);
  return plan;
}

// It draws no tuning, which is there to make a whole cache's splits tiny.
Plan draw_long_cache(const Support& support, Index turn) {
  Plan plan{.inputs = inputs_of_long_rows(turn)};
  draw_types(plan.setup, support, 0);
  const Index length = one_of({512, 1024}) + between(3, 40);
  plan.setup.options.budget = length;
  draw_policy(plan.setup.options, support);
  set_heads(plan.setup, support, 2, one_of({1, 2}), 16);
  set_batch(plan, support, 2);
  set_prompt(plan, length - 1);
  if (plan.setup.batch > 1) plan.script.front().tokens[between(0, 1)] = length / 2;
  return plan;
}

Plan draw_default_cache(const Support& support, Index turn) {
  Plan plan{.inputs = turn % 4 < 2 ? InputKind::kPeaked : InputKind::kGaussian};
  draw_types(plan.setup, support, 0);
  CacheOptions& options = plan.setup.options;
  options.budget = turn % 2 == 0 ? 512 : 256;
  options.drop = options.budget / 2;
  options.count = support.counts.front();
  options.threshold = support.thresholds.front();
  set_heads(plan.setup, support, 1, one_of({1, 2}), 16);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1 + 2 * options.drop);
  return plan;
}

Plan draw_long_life(const Support& support) {
  Plan plan;
  draw_types(plan.setup, support, 0);
  make_far_positions(plan, support, Index{1} << 11);
  return plan;
}

Plan draw_cache(const Recipe& recipe, const Support& support) {
  Plan plan = start_plan(recipe, support);
  CacheOptions& options = plan.setup.options;
  if (!is_quantised(options.kv)) {
    Support one_type = support;
    one_type.types = {plan.setup.type};
    draw_types(plan.setup, one_type, 0);
  }
  options.budget = draw_size(recipe.length);
  draw_policy(options, support);
  const Life life = life_of(recipe.history, options.budget);
  const CacheOptions& asked = recipe.setup.options;
  options.count = asked.count;
  options.threshold = asked.threshold;
  options.sink = std::min(asked.sink, options.budget - 1);
  options.recent = std::min({options.recent, options.budget / 8, options.budget - options.sink});
  options.drop = life.drop;
  fit_to_budget(options);

  set_batch(plan, support, draw_size(recipe.rows));
  set_prompt(plan, 0);
  std::vector<Index>& prompts = plan.script.front().tokens;
  for (Index& tokens : prompts) tokens = between(0, 6);
  prompts[between(0, plan.setup.batch - 1)] = between(life.steps / 2, life.steps);
  prompts.back() = life.steps;
  return plan;
}

Plan draw_large_cache(const Support& support, Index index) {
  Plan plan;
  draw_types(plan.setup, support, 15);
  constexpr Index kKinds = 15;
  switch (const Index kind = index % kKinds; kind < 10 ? kind % 5 : kind) {
    case 0: make_far_offsets(plan, support, 2); break;
    case 1: make_far_offsets(plan, support, 3); break;
    case 2: make_wide_counters(plan, support, kind < 5); break;
    case 3: make_many_ties(plan, support, kind < 5); break;
    case 4: (kind < 5 ? make_long_sums : make_widest_heads)(plan, support); break;
    case 10: make_far_positions(plan, support, Index{1} << 15); break;
    case 11: make_crowd(plan, support, between(257, 300), one_of({1, 2}), one_of({1, 2})); break;
    case 12: make_crowd(plan, support, between(1, 3), 64, one_of({1, 4})); break;
    case 13: make_crowd(plan, support, between(1, 3), one_of({1, 2}), 128); break;
    default: make_far_positions(plan, support, Index{1} << (index < kKinds ? 16 : 17)); break;
  }
  return plan;
}

}  // namespace scissorhands
