// H2O (Zhang et al., arXiv 2306.14048): the newest half, and those with the most attention so far.
#include <algorithm>

#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

class H2o final : public PolicyBase<H2o> {
 public:
  using PolicyBase::PolicyBase;

  void observe(Index /*step*/, std::span<const double> attention) override {
    sums_.push_back(0);
    for (std::size_t slot = 0; slot < sums_.size(); ++slot) sums_[slot] += attention[slot];
  }

  std::vector<Index> evict(Index /*step*/, std::span<const Index> /*positions*/) override {
    const auto least = std::min_element(sums_.begin(), sums_.end() - options.budget / 2);
    const Index slot = least - sums_.begin();
    sums_.erase(least);
    return {slot};
  }

 private:
  std::vector<double> sums_;
};

}  // namespace

PolicyKind h2o_policy() {
  return {.name = "h2o",
          .make = H2o::make,
          // A position and a float32 sum.
          .slot_bytes = [](const CacheOptions&) -> Index { return 8; }};
}

}  // namespace scissorhands
