// Ways to compute a softmax, all correct as they stand.
#pragma once

#include "proptests/mutants/parts.hpp"

namespace scissorhands::toy {

/// exp(logit − `reference`), where the two-pass softmax takes the largest logit.
Attended softmax_about(const Problem& problem, float reference);

/// Normalises first, and then adds token by token.
Attended normalise_first(const Problem& problem);

/// Adds in a binary tree, so its depth is ⌈log2 n⌉.
Attended pairwise(const Problem& problem);

/// Keeps a running maximum, and rescales once a tile.
Attended online(const Problem& problem, Index tile);

/// Normalised splits, merged by their log-sum-exp.
struct SplitSoftmax {
  Index splits = 4;
  bool skips_empty = true;
  bool merges_about_peak = true;
  float (*log)(float) = [](float x) { return std::log(x); };

  Attended operator()(const Problem& problem) const;
};

}  // namespace scissorhands::toy
