// Experiment E4: what real eviction loses against the clairvoyant `top`, as scores persist more.
#pragma once

#include "oracle/paper/bound/finding.hpp"
#include "oracle/paper/bound/settings.hpp"
#include "reference/theory/keep_rule.hpp"

namespace scissorhands {

/// At step T_max.
struct EvictionCell {
  KeepRule rule = KeepRule::kTop;
  double persistence = 0;
  Index runs = 0;
  Index attended = 0;
  Estimate dropped_mass;
  Finding finding;  ///< of U
};

struct EvictionExperiment {
  PowerLaw law;
  TopSelection top;
  double z = 0;
  double repaired = 0;              ///< U
  std::vector<EvictionCell> cells;  ///< by ascending persistence
};

EvictionExperiment run_eviction_experiment(const BoundSettings& settings,
                                           const Progress& progress = no_progress);

}  // namespace scissorhands
