#include "reference/cache/policy.hpp"

#include "reference/base/parse.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {

const std::vector<PolicyKind>& policies() {
  static const std::vector<PolicyKind> kinds = [] {
    std::vector<PolicyKind> all;
    all.reserve(kPolicyKinds.size());
    for (const auto describe : kPolicyKinds) all.push_back(describe());
    return all;
  }();
  return kinds;
}

const PolicyKind& find_policy(std::string_view name, std::string_view what) {
  std::vector<std::string_view> names;
  names.reserve(policies().size());
  for (const PolicyKind& kind : policies()) names.push_back(kind.name);
  return policies()[parse_choice(name, what, names)];
}

}  // namespace scissorhands
