#include "oracle/cases/choice_factors.hpp"

#include "oracle/cases/size_classes.hpp"

namespace scissorhands {
namespace {

Classes declared_or(const Classes& usual, const std::vector<Index>& declared) {
  return declared.empty() ? usual : among(usual, declared, true);
}

Factor keeping_factor(const std::vector<Keeping>& shares, const Classes& counts) {
  Factor factor = member_factor("keep", &Recipe::keeping, shares);
  for (const SizeClass& count : counts) {
    factor.levels.emplace_back([count](Recipe& recipe) {
      recipe.keeping = Keeping::kGivenCount;
      recipe.count = count;
    });
  }
  return factor;
}

}  // namespace

std::vector<InputKind> inputs_for(std::string_view policy) {
  using enum InputKind;
  if (policy == kTopK) {
    return {kGaussian,   kTiedScores,   kFewLevels,       kNearTies,  kNegativeScores,
            kWideScores, kSortedScores, kClusteredScores, kEdgeScores};
  }
  if (!observes_attention(policy))
    return {kGaussian, kRepeatedKeys, kEqualKeys, kCloseNorms, kAllNorms, kKeysInACone};
  return {kGaussian,     kPeaked, kRepeatedKeys, kZeroQueries, kExtremeLogits, kDistantLogits,
          kRisingLogits, kSink,   kOutliers,     kUnevenHeads, kFaintQueries,  kEdgeKeys};
}

Factors prompt_factors(const Support& support, Tier tier) {
  using enum Keeping;
  const ChoiceLimits& limits = support.choice_limits;
  const Classes lengths =
      tier == Tier::kLarge
          ? Classes{{65, 600}, {32'769, 34'000}, {65'537, 67'000}, {131'073, 133'000}}
          : Classes{{4, 32}, {33, 256}, {257, 512}, {513, 1100}, {2049, 4200}, {8193, 9300}};
  Factors factors{member_factor("length", &Recipe::length, up_to(lengths, limits.max_length)),
                  member_factor("inputs", &Recipe::inputs, inputs_for(support.policy)),
                  keeping_factor({kAnyShare, kFew, kNearlyAll}, {})};
  if (!observes_attention(support.policy)) return factors;
  const Classes observes{{1, 1}, {2, 8}, {9, 40}, {64, 64}, {65, 130}};
  const Classes pools{{1, 1}, {3, 3}, {5, 5}, {7, 7}, {9, 65}};
  factors.insert(
      factors.end(),
      {member_factor("observe", &Recipe::observe, declared_or(observes, limits.observes)),
       member_factor("pool", &Recipe::pool, declared_or(pools, limits.pools))});
  return factors;
}

Factors selection_factors(const Support& support, Tier tier) {
  using enum Keeping;
  const ChoiceLimits& limits = support.choice_limits;
  const Classes lengths =
      tier == Tier::kLarge
          ? Classes{{65, 5000}, {131'073, 140'000}, {262'145, 270'000}, {1'048'577, 1'060'000}}
          : Classes{{4, 64},      {65, 600},        {1025, 2300},     {4097, 5000},
                    {8193, 9300}, {16'385, 20'000}, {32'769, 40'000}, {65'537, 70'000}};
  const Classes counts{{1, 1}, {2, 32}, {33, 600}, {1024, 1024}, {2048, 2048}, {2049, 5000}};
  return {member_factor("length", &Recipe::length, up_to(lengths, limits.max_length)),
          member_factor("inputs", &Recipe::inputs, inputs_for(kTopK)),
          keeping_factor(
              limits.counts.empty() ? std::vector{kAnyShare, kNearlyAll} : std::vector<Keeping>{},
              cut(declared_or(counts, limits.counts), limits.max_length)),
          member_factor("infinities", &Recipe::has_infinities,
                        limits.takes_infinities ? std::vector{false, true} : std::vector{false})};
}

}  // namespace scissorhands
