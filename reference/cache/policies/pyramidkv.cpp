// PyramidKV (Cai et al., arXiv 2406.02069): SnapKV, with a budget that falls from layer to layer.
#include <cmath>

#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

/// Where the slope would leave a layer less than it protects, every layer gets the mean.
std::vector<Index> pyramid(const CacheOptions& mean, Index layers) {
  constexpr double kMeanOverLowest = 20;
  const auto budget = static_cast<double>(mean.budget);
  const auto candidates = static_cast<double>(mean.prompt - mean.observe);
  double lowest = budget / kMeanOverLowest;
  double highest = 2 * budget - lowest;
  if (highest >= candidates) {
    highest = candidates;
    lowest = 2 * budget - highest;
  }
  std::vector<Index> budgets(layers, mean.budget);
  if (layers == 1 || highest < lowest || lowest < static_cast<double>(mean.observe)) return budgets;
  const double fall = (highest - lowest) / static_cast<double>(layers - 1);
  for (Index layer = 0; layer < layers; ++layer) {
    budgets[layer] = std::lrint(highest - static_cast<double>(layer) * fall);
  }
  return budgets;
}

}  // namespace

PolicyKind pyramidkv_policy() {
  PolicyKind kind = snapkv_policy();
  kind.name = "pyramidkv";
  kind.layer_budgets = pyramid;
  return kind;
}

}  // namespace scissorhands
