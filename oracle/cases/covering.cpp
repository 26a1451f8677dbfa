#include "oracle/cases/covering.hpp"

#include <algorithm>
#include <numeric>

#include "reference/base/lists.hpp"

namespace scissorhands {

Covering::Covering(std::vector<Index> levels, Costs costs, std::uint64_t seed)
    : levels_(std::move(levels)), firsts_{0}, costs_(std::move(costs)), seed_(seed) {
  std::partial_sum(levels_.begin(), levels_.end(), std::back_inserter(firsts_));
  is_open_.assign(firsts_.back(), std::vector<char>(firsts_.back(), 1));
  for (Index factor = 0; factor < std::ssize(levels_); ++factor) {
    for (Index level = 0; level < levels_[factor]; ++level)
      std::fill_n(&is_open_[id(factor, level)][id(factor, 0)], levels_[factor], 0);
  }
  while (add_choice()) {
  }
}

Index Covering::factor_of(Index level_id) const {
  return std::ranges::upper_bound(firsts_, level_id) - firsts_.begin() - 1;
}

Index Covering::open_pairs(Index level_id) const {
  return std::ranges::count(is_open_[level_id], 1);
}

Covering::Choice Covering::with_pair(Index first_id, Index second_id) const {
  Choice choice(levels_.size());
  for (const Index level_id : {first_id, second_id})
    choice[factor_of(level_id)] = level_id - firsts_[factor_of(level_id)];
  return choice;
}

void Covering::complete(Choice& choice, std::vector<Index> settled, double limit,
                        Random& random) const {
  std::vector<Index> left = consecutive(0, std::ssize(levels_));
  std::erase_if(left, [&](Index factor) { return std::ranges::count(settled, factor) > 0; });
  while (!left.empty()) {
    const auto next = left.begin() + random.below(std::ssize(left));
    const Index factor = *next;
    left.erase(next);
    std::vector<std::pair<double, Index>> ranked;
    for (Index level = 0; level < levels_[factor]; ++level) {
      double gain = random.uniform();
      for (const Index other : settled)
        gain += is_open_[id(factor, level)][id(other, choice[other])];
      // Among equals, a level that has many pairs left is the likelier.
      gain +=
          static_cast<double>(open_pairs(id(factor, level))) / static_cast<double>(firsts_.back());
      ranked.emplace_back(-gain, level);
    }
    std::ranges::sort(ranked);
    for (const auto& [loss, level] : ranked) {
      choice[factor] = level;
      if (level == 0 || costs_.of(choice) <= limit) break;
    }
    settled.push_back(factor);
  }
}

bool Covering::add_choice() {
  Random random{seed_, choices_.size()};
  std::vector<Index> ids = consecutive(0, firsts_.back());
  const auto neediest = [&](const std::vector<Index>& among) {
    Index best = among.front();
    double most = -1;
    for (const Index level_id : among) {
      const double need = static_cast<double>(open_pairs(level_id)) * (1 + random.uniform() / 4);
      if (need > most) std::tie(best, most) = std::pair(level_id, need);
    }
    return best;
  };
  for (Index first = neediest(ids); open_pairs(first) > 0; first = neediest(ids)) {
    std::vector<Index> partners = ids;
    std::erase_if(partners, [&](Index other) { return is_open_[first][other] == 0; });
    const Index second = neediest(partners);
    Choice choice = with_pair(first, second);
    const double cost = costs_.of(choice);
    if (cost > costs_.highest) {
      is_open_[first][second] = is_open_[second][first] = 0;
      continue;
    }
    constexpr double kRoomForOthers = 1.25;
    complete(choice, {factor_of(first), factor_of(second)},
             std::clamp(kRoomForOthers * cost, costs_.usual, costs_.highest), random);
    for (Index a = 0; a < std::ssize(choice); ++a) {
      for (Index b = 0; b < std::ssize(choice); ++b)
        is_open_[id(a, choice[a])][id(b, choice[b])] = 0;
    }
    choices_.push_back(std::move(choice));
    return true;
  }
  return false;
}

Covering::Choice Covering::at(Index turn) const {
  if (turn < turns()) return choices_[turn];
  Random random{seed_, static_cast<std::uint64_t>(turn)};
  Choice choice(levels_.size());
  complete(choice, {}, costs_.usual, random);
  return choice;
}

}  // namespace scissorhands
