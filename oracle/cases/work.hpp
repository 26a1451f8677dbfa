// How much work a case is for the oracle and a plain subject together. It is counted and not timed,
// so that runs repeat exactly. A unit is about a nanosecond.
#pragma once

#include "oracle/cases/plan.hpp"
#include "oracle/cases/recipe.hpp"

namespace scissorhands {

/// A case takes the usual work, unless one pair of sizes needs more.
struct WorkLimits {
  double usual, highest;
  bool rises = false;  ///< the highest may be passed for a class that would else never occur
};

/// These estimate a case before it is drawn.
double work_of_calls(const Recipe& recipe);
double work_of_cache(const Recipe& recipe);
double work_of_prompt(const Recipe& recipe);
double work_of_selection(const Recipe& recipe);

double work_of(const Plan& plan);

/// Beside a row of `longest` tokens, the other `rows` − 1 of a call have at most this many.
Index longest_other_row(Index longest, Index rows);

/// How many tokens a cache with this history drops at a time, and how many steps it takes.
struct Life {
  Index drop, steps;
};
Life life_of(History history, Index budget);

}  // namespace scissorhands
