#include "oracle/cases/attention_plans.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "oracle/cases/draw.hpp"
#include "oracle/cases/draw_features.hpp"
#include "oracle/cases/draw_setup.hpp"
#include "oracle/cases/work.hpp"
#include "oracle/subjects/pages.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

// The number of calls has a limit, so that a case's cost grows only in step with its lengths.
constexpr Index kCallsOfSmallCase = 10;

Index draw_longest_small_row() {
  const Index kind = between(0, 99);
  if (kind < 45) return between(1, 9);
  if (kind < 70) return between(10, kLongestShortRow);
  if (kind < 90) return one_of({32, 32, 64, 64, 128}) + between(0, 4);
  return between(kLongestShortRow + 1, 256);
}

/// One row, chosen at random, has `length`. Each other row is as long, or shorter, or sits the call
/// out.
void add_ragged_call(Plan& plan, Index length) {
  CallPlan& call = plan.calls.emplace_back();
  const Index longest = between(0, plan.setup.batch - 1);
  for (Index row = 0; row < plan.setup.batch; ++row) {
    if (row != longest && chance(15)) continue;
    call.push_back(
        {row == longest || chance(30) ? length : draw_length({1, length}), 1, draw::seed()});
  }
}

void sort_by_length(std::vector<CallPlan>& calls) {
  std::ranges::stable_sort(calls, {}, [](const CallPlan& call) {
    return std::ranges::max(call, {}, &RowPlan::length).length;
  });
}

/// A subject that takes only many queries a row makes every row of a small case long.
void keep_small(Plan& plan, const Support& support) {
  constexpr double kWorkOfSmallCase = 3e7;
  const auto is_small = [&] {
    make_valid(plan, support);
    return work_of(plan) <= kWorkOfSmallCase;
  };
  if (!is_small()) plan.calls.resize(1);
  if (!is_small() && !plan.setup.features.latent) set_heads(plan.setup, support, 1, 1, 1);
  if (!is_small())
    plan.calls.front() = {std::ranges::max(plan.calls.front(), {}, &RowPlan::length)};
}

void finish_plan(Plan& plan, Recipe recipe, const Support& support) {
  plan.seeds.clear();
  CacheSetup setup = plan.setup;
  recipe.page_size = take_paging(*support.attend_only, setup).page_size;
  draw_features(plan, recipe, support);
}

}  // namespace

Plan draw_small_attention(const Recipe& recipe, const Support& support) {
  constexpr Index kMostQueries = 20;
  Plan plan{.inputs = draw_random_inputs(true), .style = draw::seed()};
  draw_types(plan.setup, support, 0);
  const Index longest = draw_longest_small_row();
  draw_small_setup(plan, support, longest > kLongestShortRow, 1);
  const Index calls = recipe.queries.most > 1 ? kCallsOfSmallCase / 2 : kCallsOfSmallCase;
  for (Index i = 0; i < std::min(longest, calls); ++i)
    add_ragged_call(plan, i == 0 ? longest : longest <= calls ? i : draw_length({1, longest}));
  // The shortest come first, so that the first failure is a small one. But a short call after a
  // long one shows what a kernel leaves behind in its workspace.
  sort_by_length(plan.calls);
  if (chance(30)) std::ranges::reverse(plan.calls);

  Recipe small = recipe;
  if (small.queries.most > kMostQueries) small.queries = {2, kMostQueries};
  if (small.window.least < small.window.most && small.window.most > longest)
    small.window = {1, longest + 1};
  finish_plan(plan, small, support);
  if (recipe.fewest_queries > 1) keep_small(plan, support);
  return plan;
}

Plan draw_sweep_of_lengths(const Recipe& recipe, const Support& support, Index turn) {
  constexpr Index kStride = 32;
  // The small cases try the lengths below these many times.
  constexpr Index kFirstLength = 65;
  Plan plan{.style = draw::seed()};
  draw_types(plan.setup, support, 0);
  plan.setup.tuning = draw_tuning(support);
  set_heads(plan.setup, support, 1, one_of({1, 2}), 16);
  const Index rows = std::min<Index>(4, support.max_batch);
  for (Index i = 0; i < kStride; ++i) {
    if (i % rows == 0) plan.calls.emplace_back();
    plan.calls.back().push_back({kFirstLength + turn % kStride + i * kStride, 1, draw::seed()});
  }
  finish_plan(plan, recipe, support);
  if (recipe.fewest_queries > kFirstLength) keep_small(plan, support);
  return plan;
}

Plan draw_bottomless_logits(const Recipe& recipe, const Support& support) {
  constexpr Index kCalls = 4;
  Plan plan{.inputs = InputKind::kBottomless};
  CacheSetup& setup = plan.setup;
  draw_types(setup, support, 0);
  // The usual scale is a power of two where the dimension is a power of four.
  std::vector<Index> dims{4, 16, 64, 256};
  std::erase_if(dims,
                [&](Index dim) { return !std::ranges::binary_search(support.head_dims, dim); });
  set_heads(setup, support, 2, 1, dims.empty() ? 1 : draw::element(dims));
  if (dims.empty()) setup.attention.scale = 0.125;
  const double scale = setup.attention.scale;
  plan.calls.resize(kCalls);
  for (CallPlan& call : plan.calls) call = {{1, 1, draw::seed()}};
  finish_plan(plan, recipe, support);
  make_valid(plan, support);
  const Features& features = setup.features;
  const bool is_exact = plan.longest_row() == 1 && setup.attention.scale == scale &&
                        setup.attention.softcap == 0 && features.sink_logits.empty() &&
                        features.alibi_slopes.empty() && !features.codes && !features.latent;
  return is_exact && !support.objection(setup) ? plan : draw_small_attention(recipe, support);
}

Plan draw_calls(const Recipe& recipe, const Support& support, double room) {
  constexpr double kMostWidening = 16;
  Plan plan = start_plan(recipe, support);
  const Index rows = draw_size(recipe.rows);
  // Where there is room, a second call follows, and the other rows grow.
  const Index calls = room >= 2 ? 2 : 1;
  const auto widening = static_cast<Index>(std::clamp(room / 3, 1.0, kMostWidening));
  for (Index i = 0; i < calls; ++i) {
    // Two calls lie some way apart, however narrow the class is.
    const Index drawn = draw_length(recipe.length);
    const Index longest = i == 0 ? drawn : draw_length({ceil_div(drawn, 2), drawn});
    const Index others = std::min(longest, widening * longest_other_row(longest, rows));
    CallPlan& call = plan.calls.emplace_back(rows);
    for (RowPlan& row : call) row = {draw_length({1, others}), 1, draw::seed()};
    call[chance(40) ? rows - 1 : between(0, rows - 1)].length = longest;
  }
  // A plan that a kernel keeps from the first call is then too small for the second.
  if (chance(70)) sort_by_length(plan.calls);
  finish_plan(plan, recipe, support);
  return plan;
}

}  // namespace scissorhands
