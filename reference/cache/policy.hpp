// What decides which tokens a cache drops.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "reference/base/lists.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

/// The policy of one (sequence, layer, KV head). Slots are in position order.
class Policy {
 public:
  virtual ~Policy() = default;

  /// For a cache that is copied, to go on in two ways.
  virtual std::unique_ptr<Policy> clone() const = 0;

  /// Called at every step with ᾱ for each slot. The last slot is the step's own, new token.
  virtual void observe(Index /*step*/, std::span<const double> /*attention*/) {}

  /// Called when the cache is over its budget. Forgets some slots and returns them, ascending.
  virtual std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) {
    return {};
  }

  /// Called at every step of a policy that hides tokens: the slots to leave out of this step.
  virtual std::vector<Index> hide(std::span<const double> /*attention*/) const { return {}; }
};

/// The base of a policy `Own`, which gives it its constructor and its copies.
template <class Own>
class PolicyBase : public Policy {
 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): policies inherit it as their own
  explicit PolicyBase(CacheOptions given) : options(std::move(given)) {}

  static std::unique_ptr<Policy> make(const CacheOptions& given) {
    return std::make_unique<Own>(given);
  }
  std::unique_ptr<Policy> clone() const final {
    return std::make_unique<Own>(static_cast<const Own&>(*this));
  }

 protected:
  CacheOptions options;
};

struct PolicyKind {
  /// How it stays within its budget.
  enum class Means {
    kNone,          ///< it has none
    kDropsOne,      ///< at every step
    kDropsSeveral,  ///< as many as the option `drop` says
    kHides,         ///< it stores every token, and attends to some
  };

  std::string_view name;
  Means means = Means::kDropsOne;
  std::unique_ptr<Policy> (*make)(const CacheOptions&) = nullptr;
  /// Those that it reads, beside budget, layer-budget and kv.
  std::vector<std::string_view> options;
  Index default_sink = 0;
  /// The smallest budget that it can work with.
  Index (*protected_tokens)(const CacheOptions&) = [](const CacheOptions&) -> Index { return 0; };
  /// What a device keeps in each slot beside K and V: by default, a 32-bit position.
  Index (*slot_bytes)(const CacheOptions&) = [](const CacheOptions&) -> Index { return 4; };

  bool has_budget() const { return means != Means::kNone; }
  bool drops_tokens() const { return means == Means::kDropsOne || means == Means::kDropsSeveral; }
};

const std::vector<PolicyKind>& policies();

/// Throws an InputError that names `what` if there is no such policy.
const PolicyKind& find_policy(std::string_view name, std::string_view what = "policy");

}  // namespace scissorhands
