// What an experiment says about a bound, in three separate fields.
#pragma once

#include <limits>
#include <optional>
#include <string>

#include "reference/theory/score_trials.hpp"
#include "reference/theory/trajectory_bounds.hpp"

namespace scissorhands {

enum class Informative { kUndefined, kNegative, kVacuous, kYes };
enum class BoundOutcome { kHolds, kViolated, kInconclusive };
std::string_view name(Informative informative);
std::string_view name(BoundOutcome outcome);

struct Hypotheses {
  std::vector<std::string> unmet;
  bool injected = false;  ///< the scores were put in, and are not the model's own

  Hypotheses& require(bool holds, std::string_view hypothesis);
  bool met() const { return unmet.empty() && !injected; }
  /// "met", "injected", or "unmet: " and which.
  std::string text() const;
};

struct Finding {
  Hypotheses hypotheses;
  Informative informative = Informative::kYes;
  BoundOutcome outcome = BoundOutcome::kInconclusive;
  bool refutes = false;  ///< the hypotheses are met, P > 0, and the bound is violated
};

/// Counts the comparisons of an error with a bound that must hold on every run.
struct PathwiseCheck {
  Index checks = 0;
  Index violations = 0;  ///< a NaN is one
  double closest = 0;    ///< the largest error/bound, where the bound is far above the allowance
  double largest_excess = -std::numeric_limits<double>::infinity();  ///< of error − bound

  void add(double error, double bound, double allowance = kPathwiseSlack);
  PathwiseCheck& operator+=(const PathwiseCheck& other);
  BoundOutcome outcome() const;
};

/// z, such that mean ± z·SE covers all of `cells` means together with probability 0.99.
double interval_width(Index cells);

/// For a bound on an expectation.
BoundOutcome outcome_of(const Estimate& measured, double bound, double z);
/// For one bound on several expectations: it holds if it holds for all.
BoundOutcome outcome_of(std::span<const Estimate> measured, double bound, double z);

/// `trivial` is what holds without any theorem: 1 − ρ for the dropped mass, 2g for the error.
Informative how_informative(std::optional<double> bound, double probability, double trivial);

/// For one of the paper's theorems, which is said to hold with `probability`.
Finding judge_printed(const Hypotheses& hypotheses, std::optional<double> bound, double probability,
                      double trivial, std::span<const Estimate> measured, double z);

/// For a bound of this project. Those that speak of scores speak of injected ones too, so
/// injection does not excuse a violation.
Finding judge_repaired(const Hypotheses& hypotheses, double bound, double trivial,
                       BoundOutcome outcome);

}  // namespace scissorhands
