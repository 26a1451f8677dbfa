// What each file of this folder offers, and the list of the policies that are judged.
#pragma once

#include <array>

#include "oracle/contract/roles.hpp"
#include "oracle/judge/eviction/rule.hpp"

namespace scissorhands {

using RuleMaker = std::unique_ptr<EvictionRule>(const CacheOptions& options,
                                                const Arithmetic& arithmetic);
RuleMaker scissorhands_rule, h2o_rule, tova_rule, streaming_rule, any_rule;

struct JudgedPolicy {
  std::string_view name;  ///< as kCachePolicies has it
  RuleMaker* make_rule;
};
inline constexpr auto kJudgedPolicies =
    std::to_array<JudgedPolicy>({{kDefaultPolicy, scissorhands_rule},
                                 {"h2o", h2o_rule},
                                 {"tova", tova_rule},
                                 {"streaming", streaming_rule},
                                 {kAnyPolicy, any_rule}});
static_assert(kJudgedPolicies.size() == kCachePolicies.size());

/// The base of a rule that drops one token a step once it is over its budget, and of equals the
/// oldest. It protects no token, and keeps no state.
class OneAStepRule : public EvictionRule {
 public:
  OneAStepRule(CacheOptions given, const Arithmetic& subjects)
      : options(std::move(given)), arithmetic(subjects) {}

  void observe(Index /*step*/, std::span<const double> /*lowest*/,
               std::span<const double> /*highest*/) override {}
  void forget(std::span<const Index> /*slots*/) override {}
  Index drops_due(Index held) const override { return held > options.budget ? 1 : 0; }
  std::optional<std::string> protection(Index /*position*/, Index /*step*/) const override {
    return std::nullopt;
  }
  TieOrder ties() const override { return TieOrder::kOldestGoes; }

 protected:
  CacheOptions options;
  Arithmetic arithmetic;
};

}  // namespace scissorhands
