#include "reference/cache/held_tokens.hpp"

#include <algorithm>

namespace scissorhands {

std::vector<Index> all_but_best(std::span<const double> scores, Index keep) {
  const Index dropped = std::ssize(scores) - keep;
  if (dropped <= 0) return {};
  if (dropped == 1) return {std::ranges::min_element(scores) - scores.begin()};
  std::vector<Index> slots = consecutive(0, std::ssize(scores));
  std::ranges::nth_element(slots, slots.begin() + dropped, {},
                           [&](Index slot) { return std::pair(scores[slot], slot); });
  slots.resize(dropped);
  std::ranges::sort(slots);
  return slots;
}

std::vector<std::vector<Index>> keep_best_of_each(std::span<const HeldTokens> heads) {
  std::vector<std::vector<Index>> dropped;
  for (const HeldTokens& head : heads) {
    dropped.push_back(all_but_best(head.policy->scores(head), head.options->budget));
  }
  return dropped;
}

}  // namespace scissorhands
