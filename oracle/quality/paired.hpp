// A mean with its confidence interval, where observations come in clusters.
#pragma once

#include <optional>
#include <span>

namespace scissorhands {

/// A document's total over its tokens, or a question's score.
struct Cluster {
  double total = 0;
  double count = 0;
};

struct Mean {
  double value = 0;
  /// Half the 95% interval; nothing for a single cluster.
  std::optional<double> margin;
};

/// Σ total / Σ count. Clusters are taken as independent, and the tokens within one are not. The
/// interval is Student's, on the linearised ratio. For a paired one, give differences.
Mean mean_of(std::span<const Cluster> clusters);

}  // namespace scissorhands
