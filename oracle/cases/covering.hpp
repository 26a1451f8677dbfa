// Faults live where two sizes or features meet. This picks few cases in which every pair does.
#pragma once

#include <functional>
#include <vector>

#include "reference/base/random.hpp"

namespace scissorhands {

/// A sequence of choices, each of one level for every factor. Level 0 should be the cheapest.
class Covering {
 public:
  using Choice = std::vector<Index>;
  struct Costs {
    std::function<double(const Choice&)> of;
    double usual = 0;    ///< a choice costs more only for the sake of one pair
    double highest = 0;  ///< a pair that costs more even by itself is left out
  };

  /// `levels` has the number that each factor has.
  Covering(std::vector<Index> levels, Costs costs, std::uint64_t seed);

  /// The first turns each take in as many new pairs as they can. Once none is left, they are
  /// random, so that triples meet too. A turn depends only on the seed and its number.
  Choice at(Index turn) const;
  /// The turns after which no pair is left.
  Index turns() const { return std::ssize(choices_); }

 private:
  /// Levels of all factors are numbered together here.
  Index id(Index factor, Index level) const { return firsts_[factor] + level; }
  Index factor_of(Index level_id) const;
  Index open_pairs(Index level_id) const;
  Choice with_pair(Index first_id, Index second_id) const;
  /// Sets the other factors in a random order, each to the level that closes the most pairs.
  void complete(Choice& choice, std::vector<Index> settled, double limit, Random& random) const;
  /// False if no pair is left.
  bool add_choice();

  std::vector<Index> levels_, firsts_;
  Costs costs_;
  std::uint64_t seed_;
  std::vector<std::vector<char>> is_open_;  // by the ids of two levels
  std::vector<Choice> choices_;
};

}  // namespace scissorhands
