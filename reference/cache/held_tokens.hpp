// What a policy that looks at keys, or at several heads at once, is shown of one head.
#pragma once

#include <span>
#include <vector>

#include "reference/base/matrix.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {

struct HeldTokens {
  Policy* policy = nullptr;  ///< the head's own
  const CacheOptions* options = nullptr;
  Index step = 0;
  /// False only where a policy that is asked at every step has nothing to decide yet.
  bool must_drop = true;
  std::span<const Index> positions;
  MatrixView keys, values;  ///< [slots, D], as stored

  Index slots() const { return std::ssize(positions); }
};

/// The slots that are not among the `keep` highest scores, ascending. Of equals the newest stay.
std::vector<Index> all_but_best(std::span<const double> scores, Index keep);

/// A PolicyKind::choose by which each head keeps its budget's worth of its highest scores.
std::vector<std::vector<Index>> keep_best_of_each(std::span<const HeldTokens> heads);

}  // namespace scissorhands
