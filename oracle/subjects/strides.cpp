#include "oracle/subjects/strides.hpp"

#include <numeric>

#include "reference/base/lists.hpp"

namespace scissorhands {

std::vector<Index> draw_strides(const std::vector<Index>& outer, Index dim, Random random) {
  const Index axes = std::ssize(outer);
  // The head axis, which is the last of these, may move outwards.
  std::vector<Index> order = consecutive(0, axes - 1);
  order.insert(order.end() - (random.chance(0.5) ? 0 : random.below(axes)), axes - 1);
  // One axis may take turns with another tensor, as K does with V in a joint pool.
  const Index interleaved = random.below(axes + 1);
  const Index alignment = std::gcd(dim, Index{16});
  std::vector<Index> strides(axes);
  Index span = dim;
  for (Index i = axes - 1; i >= 0; --i) {
    if (i == interleaved) span *= 2;
    if (random.chance(0.4)) span += alignment * (1 + random.below(2));
    strides[order[i]] = span;
    span *= outer[order[i]];
  }
  return strides;
}

}  // namespace scissorhands
