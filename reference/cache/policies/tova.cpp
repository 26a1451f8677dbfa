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
    latest_.assign(attention.begin(), attention.end());
  }

  std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) override {
    const auto least = std::ranges::min_element(latest_);
    const Index slot = least - latest_.begin();
    latest_.erase(least);
    return {slot};
  }

 private:
  std::vector<double> latest_;
};

}  // namespace

PolicyKind tova_policy() { return {.name = "tova", .make = Tova::make}; }

}  // namespace scissorhands
