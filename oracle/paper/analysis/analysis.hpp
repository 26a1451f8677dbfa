// The paper's measurements of attention (its Section 3). A token is pivotal for step t if it gets
// more than 1/t.
#pragma once

#include <array>

#include "oracle/quality/corpus.hpp"
#include "reference/base/matrix.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// Counts of tokens from the first half of a text, which add up over heads and windows.
struct Pivots {
  double tokens = 0;
  double early = 0;  ///< |S₁|: pivotal for a step of the first half
  double late = 0;   ///< |S₂|: for one of the second
  double both = 0;
  // At the three sampled steps:
  double at_all = 0, at_any = 0;
  double at_all_by_chance = 0;  ///< if the three sets were drawn independently

  /// Counts them in one head's attention, [step − 1, position].
  static Pivots of(const Matrix& attention);
  Pivots& operator+=(const Pivots& other);

  /// These are NaN if there is nothing to divide by.
  double persistence_ratio() const { return both / late; }
  double pivotal_share() const { return early / tokens; }
  double repetition() const { return at_all / at_any; }
  double repetition_by_chance() const { return at_all_by_chance / at_any; }
};

/// The three steps, late in a text of `length` tokens, whose pivotal tokens are compared.
std::array<Index, 3> sampled_steps(Index length);

/// Of (α̃ − α)/α, the compressed model's attention against the full model's, after the first
/// eviction.
struct ScoreChanges {
  static constexpr Index kBins = 60;  ///< of equal width, from −1 to kEnd
  static constexpr double kEnd = 2;
  std::array<double, kBins> kept{};
  double dropped = 0;  ///< exactly −1
  double beyond = 0;

  double total() const;
  /// To the nearest bin; nothing if it is beyond them.
  std::optional<double> median_of_kept() const;
};

struct LayerAnalysis {
  Pivots trained, random;
  double cosine = 0;
};

/// One head in the first window.
struct HeadMap {
  Index layer = 0, query_head = 0;
  /// The pivotal positions of each sampled step.
  std::array<std::vector<Index>, 3> trained, random;
  std::vector<Index> last_seen;  ///< under the budget, for each position
};

struct Analysis {
  Index windows = 0, tokens = 0;
  std::vector<LayerAnalysis> layers;
  ScoreChanges changes;
  std::vector<HeadMap> maps;
  /// For each token of the first window: the share of the later steps that saw it, over all heads.
  std::vector<double> survival;

  /// From 1.5 for the layer of least persistence to 0.5 for that of most.
  std::vector<double> layer_weights() const;
};

inline constexpr Index kShortestAnalysed = 16;

/// Each window has at least kShortestAnalysed tokens. `cache` is the compressed model's.
Analysis analyse(const Checkpoint& model, std::span<const Window> windows,
                 const CacheRequest& cache, const Progress& progress = no_progress);

}  // namespace scissorhands
