// What decides which tokens a cache drops.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "reference/base/lists.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {

struct HeldTokens;

/// The policy of one (sequence, layer, KV head). Slots are in position order.
class Policy {
 public:
  virtual ~Policy() = default;

  /// For a cache that is copied, to go on in two ways.
  virtual std::unique_ptr<Policy> clone() const = 0;

  /// Called at every step with ᾱ for each slot. The last slot is the step's own, new token.
  virtual void observe(Index /*step*/, std::span<const double> /*attention*/) {}

  /// Called when the cache is over its budget. Forgets some slots and returns them, ascending.
  /// At the end of a prompt it is called again and again, until the cache is within its budget.
  virtual std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) {
    return {};
  }

  /// Called at every step of a policy that hides tokens: the slots to leave out of this step.
  virtual std::vector<Index> hide(std::span<const double> /*attention*/) const { return {}; }

  /// Called at the end of a prompt by the kind's `choose`: a score for each slot, higher to stay.
  virtual std::vector<double> scores(const HeldTokens& /*held*/) const { return {}; }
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
    kNone,              ///< it has none
    kDropsOne,          ///< at every step
    kDropsSeveral,      ///< as many as the option `drop` says
    kHides,             ///< it stores every token, and attends to some
    kCompressesPrompt,  ///< it drops tokens once, at the end of a prompt, and so needs one
  };

  std::string_view name;
  Means means = Means::kDropsOne;
  std::function<std::unique_ptr<Policy>(const CacheOptions&)> make;
  /// Those that it reads, beside budget, layer-budget and kv.
  std::vector<std::string_view> options;
  Index default_sink = 0;
  /// The smallest budget that it can work with.
  Index (*protected_tokens)(const CacheOptions&) = [](const CacheOptions&) -> Index { return 0; };
  /// What a device keeps in each slot beside K and V: by default, a 32-bit position.
  /// Nothing is dropped after a prompt has been compressed, so such a cache keeps none of this.
  std::function<Index(const CacheOptions&)> slot_bytes = [](const CacheOptions&) -> Index {
    return 4;
  };
  /// What a device keeps for each head beside its slots.
  Index head_bytes = 0;
  /// Each layer's budget, for a policy that has its own rule in place of the option layer-budget.
  std::vector<Index> (*layer_budgets)(const CacheOptions& mean, Index layers) = nullptr;

  /// In place of Policy::evict. It is shown the heads of one sequence in one layer that wait for a
  /// choice, and returns the slots that each drops, ascending.
  std::function<std::vector<std::vector<Index>>(std::span<const HeldTokens>)> choose;
  /// Whether `choose` may be shown the heads of several sequences at once, which saves calls.
  bool mixes_sequences = false;
  /// Whether `choose` is also called after the steps at which nothing need be dropped.
  bool chooses_at_every_step = false;
  /// For a policy that is not built in: a digest of the code that decides its choices.
  std::string digest;

  bool has_budget() const { return means != Means::kNone; }
  bool drops_tokens() const { return has_budget() && means != Means::kHides; }
  bool needs_prompt() const { return means == Means::kCompressesPrompt; }
};

const std::vector<PolicyKind>& policies();

/// Throws an InputError that names `what` if there is no such policy.
const PolicyKind& find_policy(std::string_view name, std::string_view what = "policy");

}  // namespace scissorhands
