// What the generators reach, shown from their plans. The classes here are written out again, so
// that a factor which is lost on the way to a plan fails a test.
#include <algorithm>
#include <map>

#include "oracle/cases/generators.hpp"
#include "oracle/cases/work.hpp"
#include "oracle/subjects/pages.hpp"
#include "oracle/subjects/subject.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {
namespace {

/// A factor's name, and one of its levels.
using Trait = std::pair<std::string, std::string>;
using Traits = std::vector<Trait>;

constexpr Index kEarlyCases = 300;

Support support_of(const std::string& variant) {
  return Subject::open(toy_subject(variant)).info().support;
}

std::vector<Plan> first_plans(const Support& support, Tier tier, Index count,
                              std::uint64_t seed = 0) {
  const Generator generator(support, {}, tier, seed);
  return map_each(consecutive(0, count), [&](Index index) { return generator.plan(index); });
}

void add_class(Traits& traits, const char* factor, Index size,
               std::initializer_list<SizeClass> classes) {
  for (const auto& [least, most] : classes) {
    if (least <= size && size <= most) traits.emplace_back(factor, std::to_string(least));
  }
}

Traits traits_of_shape(const Plan& plan) {
  const CacheSetup& setup = plan.setup;
  Traits traits{{"type", std::string(name(setup.type))},
                {"scale", setup.has_usual_scale() ? "usual" : "other"}};
  add_class(traits, "rows", setup.batch, {{2, 4}, {5, 16}, {17, 48}, {65, 99}});
  add_class(traits, "kv_heads", setup.heads.kv_heads, {{1, 1}, {4, 7}, {8, 8}, {32, 32}});
  add_class(traits, "group", setup.heads.group(), {{1, 1}, {5, 7}, {8, 8}, {24, 24}, {32, 32}});
  add_class(traits, "head_dim", setup.heads.head_dim,
            {{64, 64}, {65, 127}, {128, 128}, {256, 256}});
  return traits;
}

Traits traits_of_calls(const Plan& plan, const AttendOnly& form) {
  Traits traits = traits_of_shape(plan);
  CacheSetup setup = plan.setup;
  traits.emplace_back("page_size", std::to_string(take_paging(form, setup).page_size));
  add_class(traits, "tokens", plan.longest_row(), {{257, 512}, {2049, 4200}, {8193, 9999}});
  add_class(traits, "pool", setup.placement.pool_pages, {{257, 999}});
  add_class(traits, "pool", setup.placement.far_exponent, {{31, 31}, {32, 32}});
  if (setup.features.codes) {
    traits.emplace_back("kv", fmt::format("{} {}", name(*setup.features.codes),
                                          static_cast<int>(setup.features.scales)));
  }
  const auto any_row = [&](const auto& holds) {
    return std::ranges::any_of(
        plan.calls, [&](const CallPlan& call) { return std::ranges::any_of(call, holds); });
  };
  for (const auto& [feature, is_on] :
       {std::pair("query_lengths", any_row([](const RowPlan& row) { return row.queries > 1; })),
        {"empty_rows", any_row([](const RowPlan& row) { return row.length == 0; })},
        {"sliding_window", setup.attention.sliding_window > 0},
        {"softcap", setup.attention.softcap > 0},
        {"sink_logits", !setup.features.sink_logits.empty()},
        {"alibi", !setup.features.alibi_slopes.empty()},
        {"strided", setup.placement.strides != 0},
        {"shared_prefix", plan.shared_tokens > 0},
        {"page_runs", setup.placement.page_runs != 0},
        {"wide_table", setup.placement.table_slack > 0}}) {
    if (is_on) traits.emplace_back(feature, "on");
  }
  return traits;
}

Traits traits_of_cache(const Plan& plan) {
  Traits traits = traits_of_shape(plan);
  const CacheOptions& options = plan.setup.options;
  traits.insert(traits.end(), {{"count", std::to_string(static_cast<int>(options.count))},
                               {"threshold", std::to_string(static_cast<int>(options.threshold))}});
  if (is_quantised(options.kv)) traits.emplace_back("kv", "int4");
  add_class(traits, "sink", options.sink, {{4, 99}});
  add_class(traits, "budget", options.budget, {{9, 70}, {129, 300}});
  return traits;
}

/// The pairs of traits that no case has together, though each occurs. There must be `count` traits.
std::vector<std::string> pairs_that_never_meet(const std::vector<Traits>& cases, Index count) {
  std::map<Trait, std::set<Trait>> met;
  for (const Traits& traits : cases) {
    for (const Trait& trait : traits) met[trait].insert(traits.begin(), traits.end());
  }
  EXPECT_EQ(std::ssize(met), count);
  std::vector<std::string> missing;
  for (const auto& [first, partners] : met) {
    for (const auto& [second, unused] : met) {
      if (first.first < second.first && !partners.contains(second))
        missing.push_back(fmt::format("{} {} with {} {}", first.first, first.second, second.first,
                                      second.second));
    }
  }
  return missing;
}

TEST(Coverage, EveryPairOfSizesValuesAndFeaturesOccursEarlyInCallsOfAttention) {
  for (const auto& [variant, traits] : {std::pair("attend", 52), std::pair("attend-plain", 26)}) {
    const Support support = support_of(variant);
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const auto cases =
          map_each(first_plans(support, Tier::kSmall, kEarlyCases, seed),
                   [&](const Plan& plan) { return traits_of_calls(plan, *support.attend_only); });
      EXPECT_EQ(pairs_that_never_meet(cases, traits), std::vector<std::string>{})
          << variant << ", seed " << seed;
    }
  }
}

TEST(Coverage, EveryPairOfSizesAndOptionsOccursEarlyInWholeCaches) {
  const Support support = support_of("two-pass");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto cases =
        map_each(first_plans(support, Tier::kSmall, kEarlyCases, seed), traits_of_cache);
    EXPECT_EQ(pairs_that_never_meet(cases, 31), std::vector<std::string>{}) << "seed " << seed;
  }
}

template <class Size>
Index largest(const std::vector<Plan>& plans, Size size) {
  return std::ranges::max(map_each(plans, [&](const Plan& plan) -> Index { return size(plan); }));
}

Index rows_of(const Plan& plan) { return plan.setup.batch; }

TEST(Coverage, TheFirstHundredCasesHaveALongRowAndALargeBatch) {
  for (const char* variant : {"attend", "attend-plain", "attend-dense"}) {
    const Support support = support_of(variant);
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const std::vector<Plan> plans = first_plans(support, Tier::kSmall, 100, seed);
      EXPECT_GT(largest(plans, std::mem_fn(&Plan::longest_row)), 8192) << variant;
      EXPECT_GE(largest(plans, rows_of), 64) << variant;
    }
  }
}

TEST(Coverage, EachServedShapeMeetsALongRowInADefaultRun) {
  const Support support = support_of("attend-plain");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    std::set<std::pair<Index, Index>> met;
    for (const Plan& plan : first_plans(support, Tier::kSmall, default_cases(Tier::kSmall), seed)) {
      const HeadShape& heads = plan.setup.heads;
      if (heads.kv_heads > 1 && plan.longest_row() > 4096)
        met.emplace(heads.group(), heads.head_dim);
    }
    for (const Index group : {4, 8, 12}) {
      for (const Index dim : {64, 128})
        EXPECT_TRUE(met.contains({group, dim})) << group << ' ' << dim << ", seed " << seed;
    }
  }
}

TEST(Coverage, ADefaultRunHasEveryLengthUpTo1088) {
  const Support support = support_of("attend-plain");
  std::set<Index> lengths;
  for (const Plan& plan : first_plans(support, Tier::kSmall, default_cases(Tier::kSmall))) {
    for (const CallPlan& call : plan.calls) {
      for (const RowPlan& row : call) lengths.insert(row.length);
    }
  }
  for (Index length = 1; length <= 1088; ++length) EXPECT_TRUE(lengths.contains(length)) << length;
}

/// The steps of the longest sequence, if the script resets none.
Index longest_life(const Plan& plan) {
  std::vector<Index> steps(plan.setup.batch);
  for (const Action& action : plan.script) {
    if (action.reset) return 0;
    std::ranges::transform(steps, action.tokens, steps.begin(), std::plus{});
  }
  return std::ranges::max(steps);
}

TEST(Coverage, WholeCachesEvictOftenAndTakeLongChunksAfterwards) {
  const Support support = support_of("two-pass");
  const std::vector<Plan> plans = first_plans(support, Tier::kSmall, kEarlyCases);
  const auto evictions = [](const Plan& plan) {
    return (longest_life(plan) - plan.setup.options.budget) / plan.setup.options.drop;
  };
  EXPECT_GT(largest(plans, evictions), 64);
  const auto chunk = [&](const Plan& plan) {
    return evictions(plan) > 0 ? plan.setup.options.drop : 0;
  };
  EXPECT_GT(largest(plans, chunk), 256);
  EXPECT_GT(largest(plans, longest_life), 2048);
}

TEST(Coverage, TheLargeTierReachesItsSizes) {
  for (const char* variant : {"attend", "attend-plain", "two-pass"}) {
    SCOPED_TRACE(variant);
    const Support support = support_of(variant);
    const std::vector<Plan> plans = first_plans(support, Tier::kLarge, default_cases(Tier::kLarge));
    EXPECT_GT(largest(plans, rows_of), 256);
    EXPECT_GE(largest(plans, [](const Plan& plan) { return plan.setup.heads.kv_heads; }), 64);
    EXPECT_GE(largest(plans, [](const Plan& plan) { return plan.setup.heads.group(); }), 128);
    if (!support.attend_only) {
      EXPECT_GT(largest(plans, longest_life), 131'072);
      continue;
    }
    EXPECT_GT(largest(plans, std::mem_fn(&Plan::longest_row)), 131'072);
    EXPECT_GT(largest(plans, [](const Plan& plan) { return plan.setup.placement.pool_pages; }),
              65'536);
  }
}

TEST(Coverage, ASubjectWithOnlyWideHeadsStillGetsALongRow) {
  Support support = support_of("attend-plain");
  support.head_dims = {576};
  support.groups = {128};
  EXPECT_GT(largest(first_plans(support, Tier::kSmall, 100), std::mem_fn(&Plan::longest_row)),
            8192);
}

TEST(Coverage, ASubjectThatTakesOnlyManyQueriesGetsNoCaseThatCostsTooMuch) {
  Support support = support_of("attend");
  support.attend_only->query_lengths.values = {2048};
  for (const Plan& plan : first_plans(support, Tier::kSmall, default_cases(Tier::kSmall)))
    EXPECT_LT(work_of(plan), 1e10);
}

TEST(Coverage, NoPlanLeavesItsSubjectsDeclarationOrCostsTooMuch) {
  for (const char* variant : {"attend", "attend-plain", "attend-limits", "attend-latent",
                              "attend-fixed-window", "attend-usual-scale", "attend-p8"}) {
    const Support support = support_of(variant);
    for (const Plan& plan : first_plans(support, Tier::kSmall, default_cases(Tier::kSmall))) {
      EXPECT_EQ(support.objection(plan.setup), std::nullopt) << variant;
      EXPECT_LE(plan.longest_row(), support.attend_only->max_length) << variant;
      EXPECT_LT(work_of(plan), 2e9) << variant;
    }
  }
}

}  // namespace
}  // namespace scissorhands
