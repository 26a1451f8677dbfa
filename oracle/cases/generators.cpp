#include "oracle/cases/generators.hpp"

#include <rapidcheck.h>

#include "oracle/cases/attention_plans.hpp"
#include "oracle/cases/cache_plans.hpp"
#include "oracle/cases/choice_plans.hpp"
#include "oracle/cases/draw.hpp"
#include "oracle/cases/factors.hpp"

namespace scissorhands {
namespace {

constexpr WorkLimits kWorkOfCalls{3e7, 7e8, true};
constexpr WorkLimits kWorkOfLargeCalls{4e8, 1.3e9};
constexpr WorkLimits kWorkOfServedCalls{5e7, 1e8};
constexpr WorkLimits kWorkOfCaches{1e7, 1.6e8};
constexpr WorkLimits kWorkOfChoices{2e7, 3e8, true};

WorkLimits limits_of(const Support& support, Tier tier) {
  if (support.role() == Role::kCache) return kWorkOfCaches;
  if (tier == Tier::kLarge) return kWorkOfLargeCalls;
  return support.attend_only ? kWorkOfCalls : kWorkOfChoices;
}

auto work_of_recipes(Role role) {
  constexpr std::array kByRole{work_of_cache, work_of_calls, work_of_prompt, work_of_selection};
  return kByRole[static_cast<std::size_t>(role)];
}

// Once every pair has met, these few cases are covering ones.
constexpr Index kCallsCoverEvery = 9;
constexpr Index kCachesCoverEvery = 20;
constexpr Index kChoicesCoverEvery = 3;

// These count the small cases of a run. A default run has enough for a whole sweep.
constexpr Index kFirstSweep = 80;
constexpr Index kSweepEvery = 18;
constexpr Index kBottomlessEvery = 60;
constexpr Index kFirstBottomless = 7;
constexpr Index kLongCacheEvery = 200;
constexpr Index kFirstLongCache = 30;
constexpr Index kFirstLongLife = 50;
constexpr Index kFirstDefaultCache = 70;

/// A case of the small tier, and how many of its kind came before it.
struct Slot {
  bool is_covering;
  Index turn;
};

/// A run opens with a few small cases. Then two cases in three are covering ones, until every pair
/// has met, and after that one in `every`.
Slot slot_of(Index index, Index turns_for_all_pairs, Index every) {
  constexpr Index kOpening = 6;
  const Index dense_cases = ceil_div(turns_for_all_pairs, 2) * 3;
  const auto covering_before = [&](Index end) {
    const Index after_opening = std::max<Index>(0, end - kOpening);
    const Index dense = std::min(after_opening, dense_cases);
    return dense * 2 / 3 + (after_opening - dense) / every;
  };
  const Index before = covering_before(index);
  return covering_before(index + 1) > before ? Slot{true, before} : Slot{false, index - before};
}

/// A subject or a model with only wide heads must still meet every class, so the limit rises to the
/// costliest of them by itself, as far as memory allows.
double highest_work(const Factors& factors, const WorkLimits& limits,
                    const std::function<double(const Covering::Choice&)>& work) {
  constexpr double kRoomForAPair = 1.3;
  constexpr double kMostForOneClass = 4e9;
  double highest = limits.highest;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    for (Covering::Choice alone(factors.size()); alone[i] < std::ssize(factors[i].levels);
         ++alone[i]) {
      const double own = work(alone);
      if (limits.highest < own && own <= kMostForOneClass)
        highest = std::max(highest, kRoomForAPair * own);
    }
  }
  return highest;
}

Recipe recipe_of(const Factors& factors, const Covering::Choice& choice) {
  Recipe recipe;
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i].levels[choice[i]](recipe);
  return recipe;
}

}  // namespace

Generator::Generator(const Support& support, const Profile& profile, Tier tier, std::uint64_t seed,
                     const std::optional<ModelShape>& like)
    : support_(support),
      profile_(profile),
      tier_(tier),
      seed_(seed),
      recipes_(cover(all_factors(support, tier), limits_of(support, tier))),
      features_(support.attend_only ? feature_factors(*support.attend_only, Tier::kSmall)
                                    : Factors{}) {
  if (support.attend_only && tier == Tier::kSmall)
    served_ = cover(served_factors(support), kWorkOfServedCalls);
  if (!like) return;
  constexpr double kGenerosity = 4;  // a model's heads take much of the usual work by themselves
  Factors factors = all_factors(support, tier);
  like->impose(factors, support);
  const WorkLimits limits = limits_of(support, tier);
  like_model_ = cover(factors, {kGenerosity * limits.usual, limits.highest, true});
}

Generator::Recipes Generator::cover(const Factors& factors, const WorkLimits& limits) const {
  const auto work = [factors,
                     of_recipe = work_of_recipes(support_.role())](const Covering::Choice& choice) {
    return of_recipe(recipe_of(factors, choice));
  };
  const auto levels = [](const Factor& factor) { return std::ssize(factor.levels); };
  return {factors, limits.usual,
          Covering(map_each(factors, levels),
                   {work, limits.usual,
                    limits.rises ? highest_work(factors, limits, work) : limits.highest},
                   seed_)};
}

Plan Generator::draw_covering(const Recipes& recipes, Index turn) const {
  const Recipe recipe = recipe_of(recipes.factors, recipes.covering.at(turn));
  if (support_.role() == Role::kCache) return draw_cache(recipe, support_);
  if (only_chooses(support_.role())) return draw_choices(recipe, support_);
  return draw_calls(recipe, support_, recipes.usual_work / work_of_calls(recipe));
}

Plan Generator::draw_small(Index turn) const {
  if (only_chooses(support_.role())) return draw_small_choices(support_);
  if (support_.role() == Role::kCache) {
    switch (turn % kLongCacheEvery) {
      case kFirstLongCache: return draw_long_cache(support_, turn / kLongCacheEvery);
      case kFirstLongLife: return draw_long_life(support_);
      case kFirstDefaultCache: return draw_default_cache(support_, turn / kLongCacheEvery);
      default: return draw_small_cache(support_);
    }
  }
  const Recipe plainest = recipe_of(features_, Covering::Choice(features_.size()));
  if (turn >= kFirstSweep && turn % kSweepEvery == 0)
    return draw_sweep_of_lengths(plainest, support_, turn / kSweepEvery);
  if (turn % kBottomlessEvery == kFirstBottomless)
    return draw_bottomless_logits(plainest, support_);
  const Covering::Choice levels = map_each(features_, [](const Factor& factor) {
    return draw::chance(35) ? 0 : draw::between(0, std::ssize(factor.levels) - 1);
  });
  return draw_small_attention(recipe_of(features_, levels), support_);
}

Plan Generator::draw(Index index) const {
  if (like_model_) {
    const Index every = tier_ == Tier::kSmall ? 4 : 2;
    if (index % every == 0 && index / every < kCasesLikeModel)
      return draw_covering(*like_model_, index / every);
    index -= std::min(index / every + 1, kCasesLikeModel);
  }
  if (tier_ == Tier::kLarge)
    return support_.role() == Role::kCache ? draw_large_cache(support_, index)
                                           : draw_covering(recipes_, index);
  const Index pairs = recipes_.covering.turns();
  const Index every = only_chooses(support_.role()) ? kChoicesCoverEvery
                      : served_                     ? kCallsCoverEvery
                                                    : kCachesCoverEvery;
  const Slot slot = slot_of(index, pairs, every);
  if (!slot.is_covering) return draw_small(slot.turn);
  // The shapes of served models come next, and then the two kinds take turns.
  const Index later = slot.turn - pairs;
  if (served_ && later >= 0 && (later < served_->covering.turns() || later % 2 == 0))
    return draw_covering(*served_, later);
  return draw_covering(recipes_, slot.turn);
}

Plan Generator::plan(Index index) const {
  const rc::Random random({seed_, static_cast<std::uint64_t>(index), 0, 0});
  Plan plan = rc::gen::exec([&] { return draw(index); })(random, rc::kNominalSize).value();
  plan.setup.options.policy = support_.policy;
  plan.profile = profile_;
  make_valid(plan, support_);
  return plan;
}

}  // namespace scissorhands
