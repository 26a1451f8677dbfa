// A cache's options: as users ask for them, and as they come out for one layer.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reference/cache/format.hpp"

namespace scissorhands {

struct PolicyKind;

/// What a token's count counts. The tokens that go have the most low marks, the fewest high
/// marks, or the most low marks for each step that they have been held.
enum class CountRule { kLow, kHigh, kRate };
inline constexpr std::array<std::string_view, 3> kCountRuleNames{"low", "high", "rate"};

/// Attention is compared with 1/t, or with 1/n.
enum class ThresholdRule { kStep, kHeld };
inline constexpr std::array<std::string_view, 2> kThresholdRuleNames{"step", "held"};

/// The prompt's last queries that vote, and the neighbours over which their votes are averaged.
inline constexpr Index kDefaultObserve = 64;
inline constexpr Index kDefaultPool = 5;

/// The options of one layer's caches.
struct CacheOptions {
  std::string policy = "scissorhands";
  Index budget = 0;    ///< B
  Index window = 400;  ///< w
  Index recent = 10;   ///< r
  Index drop = 1;      ///< m
  Index sink = 0;
  CountRule count = CountRule::kLow;
  ThresholdRule threshold = ThresholdRule::kStep;
  KvFormat kv = KvFormat::kF64;
  std::uint64_t seed = 0;  ///< for a policy that draws
  /// N: this many tokens are held whole and then compressed once, and none is dropped after that.
  /// With 0 the budget applies at every step.
  Index prompt = 0;
  Index observe = kDefaultObserve;
  Index pool = kDefaultPool;
  Index layer = 0, head = 0;                   ///< where the cache stands in its model
  std::shared_ptr<const PolicyKind> own_kind;  ///< of a policy that is not built in

  const PolicyKind& kind() const;

  /// The most tokens that an eviction could drop.
  Index largest_drop() const;
  /// Evictions come at steps B+1, B+1+m, ... whatever the data, or else at the prompt's end.
  bool evicts_at(Index step) const;
  /// The first step after `step` that ends in an eviction, or the largest Index if none does.
  Index next_eviction(Index step) const;
  /// True if the token at `position` cannot be dropped at the end of `step`.
  bool protects(Index position, Index step) const;
};

/// A number of tokens, or a share of the sequence.
class Budget {
 public:
  /// "128" or "20%".
  static Budget parse(std::string_view text, std::string_view what);
  static Budget of_tokens(Index tokens) { return {tokens, 0}; }

  /// For a sequence of `length` tokens. A share is raised to `least`; a number is not.
  Index tokens(Index length, Index least) const;
  std::string text() const;

 private:
  Budget(Index tokens, Index share) : tokens_(tokens), share_(share) {}
  Index tokens_;
  Index share_;  // in parts of 10^8, so that ⌈P·T/100⌉ is exact
};

/// How the layers share the total budget.
struct LayerBudget {
  std::string name = "uniform";  ///< "uniform", "ramp", or the file that `weights` came from
  std::vector<double> weights;

  static LayerBudget parse(const std::string& text);
  /// Each layer's budget. They add up to layers × budget.
  std::vector<Index> spread(Index budget, Index layers) const;
};

struct CacheRequest {
  std::string policy = "scissorhands";
  Budget budget = Budget::parse("20%", "budget");
  Index window = 400;
  Index recent = 10;
  std::optional<Index> drop;
  std::optional<Index> sink;
  CountRule count = CountRule::kLow;
  ThresholdRule threshold = ThresholdRule::kStep;
  KvFormat kv = KvFormat::kF64;
  LayerBudget layer_budget;
  std::optional<Budget> drop_share;  ///< of each layer's budget, in place of `drop`
  std::uint64_t seed = 0;
  std::optional<Index> prompt_tokens;  ///< with these, a budget in percent is a share of them
  Index observe = kDefaultObserve;
  Index pool = kDefaultPool;
  std::shared_ptr<const PolicyKind> own_kind;  ///< of a policy that is not built in

  const PolicyKind& kind() const;
  /// Each layer's options for a sequence of `length` tokens. Throws InputError if any is invalid.
  std::vector<CacheOptions> resolve(Index length, Index layers) const;
};

/// Nothing dropped and nothing rounded.
CacheRequest full_cache_request();

}  // namespace scissorhands
