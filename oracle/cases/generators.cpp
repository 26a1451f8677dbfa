#include "oracle/cases/generators.hpp"

#include <rapidcheck.h>

#include "oracle/cases/attention_plans.hpp"
#include "oracle/cases/cache_plans.hpp"
#include "oracle/cases/draw.hpp"
#include "oracle/cases/factors.hpp"
#include "oracle/cases/work.hpp"

namespace scissorhands {
namespace {

/// A case takes the usual work, unless one pair of sizes needs more.
struct WorkLimits {
  double usual, highest;
};
constexpr WorkLimits kWorkOfCalls{3e7, 7e8};
constexpr WorkLimits kWorkOfLargeCalls{4e8, 2e9};
constexpr WorkLimits kWorkOfCaches{1e7, 1.6e8};

// The small tier opens with a few small cases. Then, up to kEndOfDenseCovering, one case in three
// is small, and after that all but one in 20.
constexpr Index kFirstCovering = 6;
constexpr Index kEndOfDenseCovering = 216;
constexpr Index kCoveringEvery = 20;
// A default run has enough of these for a whole sweep.
constexpr Index kSweepEvery = 20;
constexpr Index kBottomlessEvery = 60;
constexpr Index kFirstBottomless = 9;
constexpr Index kLongCacheEvery = 240;
constexpr Index kFirstLongCache = 99;

/// Nothing for a small case. Whole caches have fewer factors, and need half as many turns.
std::optional<Index> covering_turn(Index index, bool attends_only) {
  const Index each = attends_only ? 2 : 1;
  const Index dense = std::min(index, kEndOfDenseCovering) - kFirstCovering;
  if (dense < 0) return std::nullopt;
  if (index < kEndOfDenseCovering) {
    const Index place = dense % 3;
    return 0 < place && place <= each ? std::optional(dense / 3 * each + place - 1) : std::nullopt;
  }
  if (index % kCoveringEvery != 0) return std::nullopt;
  return dense / 3 * each + (index - kEndOfDenseCovering) / kCoveringEvery;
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
      recipes_(cover(all_factors(support, tier), tier, 1)),
      features_(support.attend_only ? feature_factors(*support.attend_only, Tier::kSmall)
                                    : Factors{}) {
  if (!like) return;
  constexpr double kGenerosity = 4;  // a model's heads take much of the usual work by themselves
  Factors factors = all_factors(support, tier);
  like->impose(factors, support);
  like_model_ = cover(factors, tier, kGenerosity);
}

Generator::Recipes Generator::cover(const Factors& factors, Tier tier, double generosity) const {
  const WorkLimits limits = !support_.attend_only  ? kWorkOfCaches
                            : tier == Tier::kLarge ? kWorkOfLargeCalls
                                                   : kWorkOfCalls;
  const auto work = support_.attend_only ? work_of_calls : work_of_cache;
  const double usual = generosity * limits.usual;
  return {
      factors, usual,
      Covering(map_each(factors, [](const Factor& factor) { return std::ssize(factor.levels); }),
               {[factors, work](const Covering::Choice& choice) {
                  return work(recipe_of(factors, choice));
                },
                usual, limits.highest},
               seed_)};
}

Plan Generator::draw_covering(Recipes& recipes, Index turn) const {
  const Recipe recipe = recipe_of(recipes.factors, recipes.covering.at(turn));
  if (!support_.attend_only) return draw_cache(recipe, support_);
  return draw_calls(recipe, support_, recipes.usual_work / work_of_calls(recipe));
}

Plan Generator::draw_small(Index index) const {
  if (!support_.attend_only) {
    return index % kLongCacheEvery == kFirstLongCache
               ? draw_long_cache(support_, index / kLongCacheEvery)
               : draw_small_cache(support_);
  }
  const Recipe plainest = recipe_of(features_, Covering::Choice(features_.size()));
  if (index % kBottomlessEvery == kFirstBottomless)
    return draw_bottomless_logits(plainest, support_);
  if (index > kEndOfDenseCovering && index % kSweepEvery == 1)
    return draw_sweep_of_lengths(plainest, support_, index / kSweepEvery);
  const Covering::Choice levels = map_each(features_, [](const Factor& factor) {
    return draw::chance(35) ? 0 : draw::between(0, std::ssize(factor.levels) - 1);
  });
  return draw_small_attention(recipe_of(features_, levels), support_);
}

Plan Generator::draw(Index index) {
  if (like_model_) {
    const Index every = tier_ == Tier::kSmall ? 4 : 2;
    if (index % every == 0 && index / every < kCasesLikeModel)
      return draw_covering(*like_model_, index / every);
    index -= std::min(index / every + 1, kCasesLikeModel);
  }
  if (tier_ == Tier::kLarge)
    return support_.attend_only ? draw_covering(recipes_, index)
                                : draw_large_cache(support_, index);
  const std::optional<Index> turn = covering_turn(index, support_.attend_only.has_value());
  return turn ? draw_covering(recipes_, *turn) : draw_small(index);
}

Plan Generator::plan(Index index) {
  const rc::Random random({seed_, static_cast<std::uint64_t>(index), 0, 0});
  Plan plan = rc::gen::exec([&] { return draw(index); })(random, rc::kNominalSize).value();
  plan.setup.options.policy = support_.policy;
  plan.profile = profile_;
  make_valid(plan, support_);
  return plan;
}

}  // namespace scissorhands
