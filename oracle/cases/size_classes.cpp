#include "oracle/cases/size_classes.hpp"

#include <algorithm>

namespace scissorhands {

Classes cut(Classes classes, Index limit) {
  std::erase_if(classes, [&](const SizeClass& sizes) { return sizes.least > limit; });
  for (SizeClass& sizes : classes) sizes.most = std::min(sizes.most, limit);
  return classes.empty() ? Classes{{limit, limit}} : classes;
}

Classes up_to(const Classes& classes, Index limit) {
  Classes kept = cut(classes, limit);
  if (kept.back().least < limit && limit <= 4 * classes.back().most) kept.push_back({limit, limit});
  return kept;
}

Classes among(const Classes& classes, const std::vector<Index>& declared, bool is_limit) {
  constexpr std::size_t kShortList = 16;
  if (declared.size() <= kShortList)
    return map_each(declared, [](Index size) { return SizeClass{size, size}; });
  Classes kept;
  for (const SizeClass& sizes : classes) {
    const auto first = std::ranges::lower_bound(declared, sizes.least);
    const auto end = std::ranges::upper_bound(declared, sizes.most);
    if (first < end) kept.push_back({*first, end[-1]});
  }
  if (is_limit || kept.empty()) kept.push_back({declared.back(), declared.back()});
  return kept;
}

}  // namespace scissorhands
