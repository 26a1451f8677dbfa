#include "oracle/cases/edges.hpp"

#include <algorithm>
#include <bit>

namespace scissorhands {

std::vector<Index> edge_tokens(const RowPlan& row, const AttentionSpec& attention, Index count,
                               Random random) {
  constexpr Index kMostSplits = 64;
  const Index length = row.length;
  const Index first_seen = attention.visible(length - row.queries).first;
  std::vector<Index> tokens;
  const auto add_both_sides = [&](Index edge) {
    for (const Index token : {edge - 1, edge}) {
      if (0 <= token && token < length && std::ssize(tokens) < count &&
          std::ranges::count(tokens, token) == 0)
        tokens.push_back(token);
    }
  };
  for (const Index edge :
       {length, Index{0}, first_seen, attention.visible(length - 1).first, length - row.queries}) {
    add_both_sides(edge);
  }
  const Index powers = std::bit_width(static_cast<std::size_t>(length));
  for (Index attempt = 0; attempt < count && std::ssize(tokens) < count; ++attempt) {
    const Index tile = Index{1} << random.below(powers);
    const Index share = ceil_div(length, 2 + random.below(random.chance(0.5) ? 7 : kMostSplits));
    const Index step = attempt % 3 == 2 ? share : tile;
    // The last tile is the one that may be ragged, so its start gets a turn of its own.
    const Index token =
        attempt % 3 == 0 ? length - 1 : first_seen + random.below(length - first_seen);
    add_both_sides(token / step * step);
  }
  return tokens;
}

}  // namespace scissorhands
