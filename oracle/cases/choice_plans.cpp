#include "oracle/cases/choice_plans.hpp"

#include <algorithm>

#include "oracle/cases/choice_factors.hpp"
#include "oracle/cases/draw.hpp"
#include "oracle/cases/draw_features.hpp"
#include "oracle/cases/draw_setup.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

/// How many of `length` tokens stay, the `least` that must among them.
Index draw_keep(Keeping keeping, Index least, Index length) {
  least = std::clamp<Index>(least, 1, length);
  switch (keeping) {
    case Keeping::kFew: return std::min(length, least + one_of({0, 1, 1, 2, between(1, 16)}));
    case Keeping::kNearlyAll: return std::max(least, length - one_of({0, 1, 1, 2, between(1, 16)}));
    default: return draw_length({least, std::max(least, length - 1)});
  }
}

/// One row has `length`. Each other is as long, or shorter, or lies at the edge of the count.
CallPlan draw_rows(Index rows, Index length, Index count) {
  CallPlan call;
  for (Index row = 0; row < rows; ++row) {
    const Index own = one_of({length, draw_length({1, length}), draw_length({1, length}),
                              count + between(-1, 1), between(0, count), between(0, 1)});
    call.push_back({std::min(own, length), 1, draw::seed()});
  }
  call[between(0, rows - 1)].length = length;
  return call;
}

/// A later call is mostly shorter, so that it shows what an earlier one has left behind.
void add_calls(Plan& plan, Index calls, Index rows, Index length) {
  plan.seeds.clear();
  plan.choice.spare_slots = one_of({0, 1, 1, between(2, 70), between(0, length)});
  for (Index call = 0; call < calls; ++call) {
    const bool is_longest = call == 0 || chance(30);
    plan.calls.push_back(draw_rows(is_longest ? rows : between(1, rows),
                                   is_longest ? length : draw_length({1, length}),
                                   plan.choice.keep));
  }
  if (chance(25)) std::ranges::reverse(plan.calls);
}

Index one_declared_or(const std::vector<Index>& declared, Index usual) {
  return declared.empty() ? usual : draw::element(declared);
}

/// The tokens that compete in a small case.
Index draw_contenders() {
  return one_of({between(1, 4), between(2, 9), between(2, 9), between(10, 40), between(10, 40),
                 one_of({32, 64, 128, 256}) + between(-1, 2)});
}

Keeping draw_keeping() {
  using enum Keeping;
  return draw::element<Keeping>({kAnyShare, kAnyShare, kAnyShare, kFew, kNearlyAll});
}

Index draw_small_prompts(Plan& plan, const Support& support) {
  const ChoiceLimits& limits = support.choice_limits;
  ChoicePlan& choice = plan.choice;
  Index contenders = draw_contenders();
  if (observes_attention(support.policy)) {
    choice.observe = one_declared_or(limits.observes, one_of({1, 1, 2, 2, 3, 4, between(5, 20)}));
    choice.pool = one_declared_or(limits.pools, one_of({1, 1, 3, 3, 5, 7}));
  }
  // A head's safe share decides anything only once it is more than the protected tokens.
  const bool starves_a_head = support.policy == "adakv" && chance(30);
  const Index least = starves_a_head ? 5 * (choice.observe + between(1, 3)) : choice.observe;
  if (starves_a_head) {
    plan.inputs = InputKind::kUnevenHeads;
    contenders = 2 * least + between(0, 20);
    set_heads(plan.setup, support, between(2, 4), one_of({1, 2}), between(1, 16));
  }
  const Index length = choice.observe + contenders;
  choice.keep = starves_a_head ? least + between(0, 4) : draw_keep(draw_keeping(), least, length);
  return length;
}

Index draw_small_selections(Plan& plan, const ChoiceLimits& limits) {
  ChoicePlan& choice = plan.choice;
  choice.has_infinities = limits.takes_infinities && chance(30);
  const Index contenders = draw_contenders();
  if (limits.counts.empty()) {
    choice.keep =
        chance(10) ? contenders + between(0, 3) : draw_keep(draw_keeping(), 1, contenders);
    return contenders;
  }
  choice.keep = draw::element(limits.counts);
  return one_of({contenders, choice.keep + contenders, choice.keep + contenders,
                 between(choice.keep, 4 * choice.keep)});
}

}  // namespace

Plan draw_small_choices(const Support& support) {
  Plan plan{.inputs = draw::element(inputs_for(support.policy)), .style = draw::seed()};
  draw_types(plan.setup, support, 0);
  draw_small_setup(plan, support, false, 1);
  const bool is_selection = support.role() == Role::kSelection;
  const Index length = is_selection ? draw_small_selections(plan, support.choice_limits)
                                    : draw_small_prompts(plan, support);
  add_calls(plan, between(1, 3), is_selection ? plan.setup.batch : 1, length);
  return plan;
}

Plan draw_choices(const Recipe& recipe, const Support& support) {
  Plan plan = start_plan(recipe, support);
  ChoicePlan& choice = plan.choice;
  choice = {.observe = draw_size(recipe.observe),
            .pool = draw_size(recipe.pool),
            .has_infinities = recipe.has_infinities};
  // Tiles end at the edges of the prompt, or at those of the tokens that are scored.
  Index length = draw_length(recipe.length);
  if (length <= choice.observe + 1 || chance(30)) length += choice.observe;
  choice.keep = recipe.keeping == Keeping::kGivenCount
                    ? draw_length(recipe.count)
                    : draw_keep(recipe.keeping, choice.observe, length);
  add_calls(plan, chance(25) ? 2 : 1, draw_size(recipe.rows), length);
  return plan;
}

}  // namespace scissorhands
