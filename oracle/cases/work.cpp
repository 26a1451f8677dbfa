#include "oracle/cases/work.hpp"

#include <algorithm>
#include <cmath>

namespace scissorhands {
namespace {

constexpr double kWorkOfCall = 200'000;
constexpr double kWorkOfHead = 3000;  // whatever its size
constexpr double kWorkOfElement = 12;
constexpr double kWorkOfEmptyElement = 3;
constexpr double kWorkOfQueryElement = 50;
constexpr double kWorkOfLogit = 50;
constexpr double kWorkOfScore = 150;
// Dense tensors pad every row to the longest. Past this many elements that takes gigabytes.
constexpr double kMostDensePadding = 1e8;

struct HeadSizes {
  double kv_heads, group;
  double width;  ///< of a key and a value together

  double work_of_query(double tokens) const {
    return group * (kWorkOfHead + kWorkOfQueryElement * width + tokens * (kWorkOfLogit + width));
  }
  double work_of_row(double tokens, double queries) const {
    return kv_heads * (kWorkOfHead + tokens * (kWorkOfLogit + kWorkOfElement * width) +
                       queries * work_of_query(tokens - queries / 2));
  }
  double work_of_prompt(double tokens, double observe) const {
    const double work_of_token = kWorkOfScore + kWorkOfElement * width * (1 + group / 2) +
                                 observe * group * (kWorkOfScore + width);
    return kv_heads * (tokens * work_of_token + observe * group * kWorkOfHead);
  }
  double work_of_steps(double steps, double held) const {
    return kv_heads * steps * (kWorkOfHead + kWorkOfElement * width + work_of_query(held));
  }
};

HeadSizes sizes_of(const Recipe& recipe) {
  const Features& features = recipe.setup.features;
  const auto value_dim = static_cast<double>(features.value_dim);
  const double dim = std::max(recipe.head_dim.middle(), features.latent ? value_dim : 0);
  return {recipe.kv_heads.middle(), recipe.group.middle(), dim + (value_dim > 0 ? value_dim : dim)};
}

}  // namespace

Index longest_other_row(Index longest, Index rows) {
  constexpr Index kAtLeast = 40;
  return std::min(longest, std::max(kAtLeast, longest / std::max<Index>(1, rows - 1)));
}

Life life_of(History history, Index budget) {
  constexpr Index kManyEvictions = 70;
  const Index drop = history == History::kManyEvictions  ? 1
                     : history == History::kTwoEvictions ? std::min<Index>(ceil_div(budget, 2), 5)
                                                         : budget - budget / 4;
  const Index evictions = history == History::kManyEvictions ? kManyEvictions : 2;
  return {drop, budget + 1 + (evictions - 1) * drop};
}

double work_of_calls(const Recipe& recipe) {
  const HeadSizes heads = sizes_of(recipe);
  const auto fewest = static_cast<double>(recipe.fewest_queries);
  const double shortest =
      recipe.has_system_prompt ? std::max(fewest, 1.2 * kShortestSystemPrompt) : fewest;
  const double length = std::max(shortest, recipe.length.middle());
  const bool needs_two_rows = recipe.has_empty_rows || recipe.setup.placement.shares_pages != 0;
  const double others = std::max(needs_two_rows ? 1.0 : 0.0, recipe.rows.middle() - 1);
  const double other_length = std::max(
      shortest, static_cast<double>(longest_other_row(recipe.length.most, recipe.rows.most)) / 2);
  const double queries = recipe.queries.middle();
  // Slots that hold no token must still be filled, sent and checked.
  const auto page_size = static_cast<double>(recipe.page_size);
  const double empty_slots =
      recipe.page_size == 0 ? others * length : (recipe.pool_pages.middle() + others) * page_size;
  const double spread = recipe.setup.placement.strides != 0 ? 2 : 1;
  const double empty_elements = spread * empty_slots * heads.kv_heads * heads.width;
  if (recipe.page_size == 0 && empty_elements > kMostDensePadding) return INFINITY;
  return heads.work_of_row(length, std::min(queries, length)) +
         others * heads.work_of_row(other_length,
                                    std::max(fewest, std::min(queries, other_length) / 2)) +
         kWorkOfEmptyElement * empty_elements;
}

double work_of_cache(const Recipe& recipe) {
  constexpr double kShortSequence = 6;
  const HeadSizes heads = sizes_of(recipe);
  const auto budget = static_cast<Index>(recipe.length.middle());
  const Life life = life_of(recipe.history, budget);
  const auto steps = static_cast<double>(life.steps);
  const double full = std::min(2.0, recipe.rows.middle());
  const Index evictions = (life.steps - budget) / life.drop;
  const auto feeds = static_cast<double>(1 + evictions);
  // A cache's tuning is there to make its tiles and splits tiny, which makes it slow.
  const double slowing = std::pow(3, std::ssize(recipe.setup.tuning));
  return slowing * full * heads.work_of_steps(steps, std::min(steps / 2, recipe.length.middle())) +
         (recipe.rows.middle() - full) * heads.work_of_steps(kShortSequence, kShortSequence) +
         feeds * (kWorkOfCall + kWorkOfHead * recipe.rows.middle() * heads.kv_heads);
}

double work_of_prompt(const Recipe& recipe) {
  const double observe = recipe.observe.middle();
  return sizes_of(recipe).work_of_prompt(recipe.length.middle() + observe, observe);
}

double work_of_selection(const Recipe& recipe) {
  return kWorkOfScore * recipe.rows.middle() *
         std::max(recipe.length.middle(), recipe.count.middle());
}

double work_of(const Plan& plan) {
  const HeadShape& shape = plan.setup.heads;
  const HeadSizes heads{static_cast<double>(shape.kv_heads), static_cast<double>(shape.group()),
                        static_cast<double>(shape.head_dim + plan.setup.value_dim())};
  double work = kWorkOfCall * static_cast<double>(plan.calls.size() + plan.script.size());
  for (const CallPlan& call : plan.calls) {
    for (const RowPlan& row : call) {
      const auto length = static_cast<double>(row.length);
      work += plan.role() == Role::kAttention
                  ? heads.work_of_row(length, static_cast<double>(row.queries))
                  : heads.work_of_prompt(length, static_cast<double>(plan.choice.observe));
    }
  }
  if (!plan.calls.empty()) return work;
  const auto steps = static_cast<double>(plan.tokens());
  const CacheOptions& options = plan.setup.options;
  const Index evictions = std::max<Index>(0, plan.tokens() - options.budget) / options.drop;
  work += kWorkOfCall * static_cast<double>(evictions);
  return work +
         heads.work_of_steps(steps, std::min(steps / 2, static_cast<double>(options.budget)));
}

}  // namespace scissorhands
