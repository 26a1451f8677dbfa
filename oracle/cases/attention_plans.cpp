#include "oracle/cases/attention_plans.hpp"

#include <algorithm>
#include <bit>

#include "oracle/cases/draw.hpp"
#include "oracle/cases/draw_setup.hpp"
#include "oracle/cases/tier.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

// The number of calls has a limit, so that a case's cost grows only in step with its lengths.
constexpr Index kCallsOfSmallCase = 16;
constexpr Index kCallsOfLongCase = 32;

Index largest_page(const Support& support) {
  const std::vector<Index>& sizes = support.attend_only->page_sizes;
  return sizes.empty() ? 1 : std::ranges::max(sizes);
}

Index draw_longest_small_row() {
  const Index kind = between(0, 99);
  if (kind < 45) return between(1, 9);
  if (kind < 70) return between(10, kLongestShortRow);
  if (kind < 90) return one_of({32, 32, 64, 64, 128}) + between(0, 4);
  return between(kLongestShortRow + 1, 256);
}

/// Half the time at a multiple of some power of two, or one token to either side of it.
Index draw_length(Index longest) {
  if (chance(50)) return between(1, longest);
  const Index tile = Index{1} << between(0, std::bit_width(static_cast<std::size_t>(longest)) - 1);
  return std::clamp<Index>(tile * between(1, longest / tile) + between(-1, 1), 1, longest);
}

/// One row, chosen at random, has `length`. Each other row is as long, or shorter, or sits the call
/// out.
void add_ragged_call(Plan& plan, Index length) {
  std::vector<Index> lengths(plan.setup.batch);
  for (Index& own : lengths) own = chance(15) ? 0 : chance(30) ? length : draw_length(length);
  lengths[between(0, plan.setup.batch - 1)] = length;
  plan.script.push_back({.tokens = std::move(lengths)});
}

/// Puts the shortest calls first, so that the first failure is a small one, and has them take the
/// sets of tokens by turns.
void order_calls(Plan& plan) {
  std::ranges::stable_sort(plan.script, {},
                           [](const Action& call) { return std::ranges::max(call.tokens); });
  for (Index i = 0; i < std::ssize(plan.script); ++i) plan.script[i].token_set = i % kTokenSets;
}

/// Brings the number of calls up to `calls`. The first that it adds has a row of `longest`.
void fill_script(Plan& plan, Index longest, Index calls) {
  for (Index length = longest; std::ssize(plan.script) < calls; length = draw_length(longest)) {
    add_ragged_call(plan, length);
  }
  order_calls(plan);
}

Plan start_long_plan(const Support& support, InputKind inputs) {
  Plan plan{.inputs = inputs, .attends_only = true};
  draw_types(plan.setup, support, 0);
  plan.setup.tuning = draw_tuning(support);
  return plan;
}

/// The rows fill the first two pages, and up to eight equal splits, exactly and by one token more.
void finish_long_plan(Plan& plan, const Support& support, Index batch, Index longest) {
  set_batch(plan, support, batch);
  const auto split =
      static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(ceil_div(longest, 8))));
  std::vector<Index> edges{largest_page(support), 2 * largest_page(support)};
  for (Index edge = split; edge < longest; edge += split) edges.push_back(edge);
  for (const Index edge : edges) {
    for (Index length = edge; length <= std::min(edge + 1, longest); ++length) {
      plan.script.push_back({.tokens = std::vector<Index>(plan.setup.batch, length)});
    }
  }
  fill_script(plan, longest, kCallsOfLongCase);
}

}  // namespace

Plan draw_small_attention(const Support& support) {
  // The kinds that dictate the attention are there to test marks, which such a kernel has not.
  const Index last_kind = static_cast<Index>(InputKind::kNearThreshold) - 1;
  Plan plan{.inputs = static_cast<InputKind>(chance(12) ? 0 : between(0, last_kind)),
            .attends_only = true};
  draw_types(plan.setup, support, 0);
  const Index longest = draw_longest_small_row();
  draw_small_setup(plan, support, longest > kLongestShortRow, 1);
  for (Index length = 1; length <= longest && longest <= kCallsOfSmallCase; ++length)
    add_ragged_call(plan, length);
  fill_script(plan, longest, std::min(longest, kCallsOfSmallCase));
  // A short call after a long one shows what a kernel leaves behind in its workspace.
  if (chance(30)) std::ranges::reverse(plan.script);
  return plan;
}

Plan draw_long_attention(const Support& support, Index turn) {
  const Index longest = std::max(2 * largest_page(support), one_of({512, 1024})) + between(3, 40);
  Plan plan = start_long_plan(support, inputs_of_long_rows(turn));
  set_heads(plan.setup, support, 2, one_of({1, 2}), 16);
  finish_long_plan(plan, support, 2, longest);
  return plan;
}

Plan draw_sweep_of_lengths(const Support& support, Index turn) {
  constexpr Index kStride = 32;
  // The small cases try the lengths below these many times.
  constexpr Index kFirstLength = 65;
  Plan plan = start_long_plan(support, InputKind::kGaussian);
  set_heads(plan.setup, support, 2, one_of({1, 2}), 16);
  set_batch(plan, support, 2);
  for (Index call = 0; call < kCallsOfLongCase; ++call) {
    add_ragged_call(plan, kFirstLength + turn % kStride + call * kStride);
  }
  order_calls(plan);
  return plan;
}

Plan draw_large_attention(const Support& support, Index index) {
  using enum InputKind;
  const Index kind = index % 5;
  if (kind < 2) {
    // These take up the inputs where the small tier's long rows leave off.
    const Index first_turn = default_cases(Tier::kSmall) / kLongRowsEvery;
    return draw_long_attention(support, first_turn + index / 5 * 2 + kind);
  }
  Plan plan = start_long_plan(support, kGaussian);
  Index longest = 0;
  if (kind == 2) {  // a model's head dimension
    plan.inputs = draw::element<InputKind>({kGaussian, kPeaked, kRepeatedKeys});
    set_heads(plan.setup, support, 1, one_of({1, 4}), 64);
    longest = between(520, 640);
  } else if (kind == 3) {  // the longest rows, in which the first token matters most
    plan.inputs = kSink;
    set_heads(plan.setup, support, 1, 1, 8);
    longest = between(4100, 4400);
  } else if (index % 10 < 5) {
    plan.inputs = draw_inputs_of_long_sums();
    set_heads(plan.setup, support, 1, one_of({1, 2}), 16);
    longest = one_of({1024, 2048, 3072}) + between(1, 3);
  } else {
    set_widest_heads(plan.setup, support);
    longest = 257;
  }
  finish_long_plan(plan, support, 1, longest);
  return plan;
}

}  // namespace scissorhands
