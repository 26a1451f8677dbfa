#include "oracle/cases/generators.hpp"

#include <rapidcheck.h>

#include "oracle/cases/attention_plans.hpp"
#include "oracle/cases/cache_plans.hpp"

namespace scissorhands {
namespace {

// A default run has 36 such cases, which is enough for a whole sweep.
constexpr Index kSweepEvery = 25;

Plan draw_plan(const Support& support, Tier tier, Index index) {
  const bool attends = support.attend_only.has_value();
  if (tier == Tier::kLarge)
    return (attends ? draw_large_attention : draw_large_cache)(support, index);
  if (index % kLongRowsEvery == kFirstLongRows) {
    return (attends ? draw_long_attention : draw_long_cache)(support, index / kLongRowsEvery);
  }
  if (attends && index > kFirstLongRows && index % kSweepEvery == 0) {
    return draw_sweep_of_lengths(support, index / kSweepEvery);
  }
  return (attends ? draw_small_attention : draw_small_cache)(support);
}

}  // namespace

rc::Gen<Plan> plans(const Support& support, Tier tier, Index index) {
  return rc::gen::exec([&support, tier, index] {
    Plan plan = draw_plan(support, tier, index);
    plan.setup.options.policy = support.policy;
    make_valid(plan);
    return plan;
  });
}

}  // namespace scissorhands
