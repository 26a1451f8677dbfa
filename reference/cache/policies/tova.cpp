// TOVA (Oren et al., arXiv 2401.06104): drop the token with the least attention at this step.
// Each KV head decides for itself here, where its authors average over all heads of a layer.
#include <algorithm>

#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class Tova final : public PolicyBase<Tova> {
 public:
  using PolicyBase::PolicyBase;

  void observe(Index /*step*/, std::span<const double> attention) override {
    least_ = std::ranges::min_element(attention) - attention.begin();
  }

  std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) override {
    return {least_};
  }

 private:
  Index least_ = 0;
};

}  // namespace

PolicyKind tova_policy() { return {.name = "tova", .make = Tova::make}; }

}  // namespace scissorhands
