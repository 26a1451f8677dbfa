// The ordinary cache, which drops nothing.
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Full final : public PolicyBase<Full> {
 public:
  using PolicyBase::PolicyBase;
};

}  // namespace

PolicyKind full_policy() {
  return {.name = "full",
          .means = PolicyKind::Means::kNone,
          .make = Full::make,
          .slot_bytes = [](const CacheOptions&) -> Index { return 0; }};
}

}  // namespace scissorhands
