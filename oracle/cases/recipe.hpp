// What a case is to have, as classes of sizes and as features, before any number is drawn.
#pragma once

#include <functional>

#include "oracle/cases/inputs.hpp"
#include "oracle/contract/support.hpp"

namespace scissorhands {

/// Both ends are included.
struct SizeClass {
  Index least = 1;
  Index most = 1;

  double middle() const { return static_cast<double>(least + most) / 2; }
};

/// Engines attend to a common prefix in a pass of its own only from about this length on.
inline constexpr Index kShortestSystemPrompt = 256;

/// What a whole cache goes through.
enum class History { kTwoEvictions, kManyEvictions, kLongChunks };

/// How many tokens of a prompt or a row are asked for.
enum class Keeping { kFew, kAnyShare, kNearlyAll, kGivenCount };

struct Recipe {
  /// It has whatever needs no draw. A lone NaN as its sink logits or slopes stands for any.
  CacheSetup setup;
  InputKind inputs = InputKind::kGaussian;
  SizeClass rows, kv_heads, group, head_dim;
  SizeClass length;  ///< of the longest row, or a whole cache's budget
  bool has_unusual_scale = false;
  std::optional<double> scale;  ///< a model's own, in place of one that is drawn

  // These are for calls of attention.
  SizeClass queries;
  Index fewest_queries = 1;  ///< that the subject takes in any row
  SizeClass window{0, 0};
  bool window_follows_length = false;  ///< it then hides some of the longest row, however long
  bool has_empty_rows = false;
  bool has_system_prompt = false;  ///< all rows begin with the same long stretch
  SizeClass pool_pages{0, 0};
  Index page_size = 0;

  History history = History::kTwoEvictions;

  // These are for a compression and a selection.
  Keeping keeping = Keeping::kAnyShare;
  SizeClass count;  ///< with kGivenCount
  SizeClass observe{0, 0}, pool{0, 0};
  bool has_infinities = false;
};

/// One way in which cases differ. Each level changes a recipe, and the first is the cheapest.
struct Factor {
  using Level = std::function<void(Recipe&)>;

  std::string name;
  std::vector<Level> levels;
};
using Factors = std::vector<Factor>;

/// A factor whose levels call set(recipe, value) with each of the values.
template <class Value, class Setter>
Factor factor_of(std::string name, const std::vector<Value>& values, const Setter& set) {
  Factor factor{std::move(name)};
  for (const Value& value : values)
    factor.levels.emplace_back([set, value](Recipe& recipe) { set(recipe, value); });
  return factor;
}

/// A factor whose levels give a member of the recipe each of the values.
template <class Value>
Factor member_factor(std::string name, Value Recipe::* member, const std::vector<Value>& values) {
  return factor_of(std::move(name), values,
                   [member](Recipe& recipe, const Value& value) { recipe.*member = value; });
}

}  // namespace scissorhands
