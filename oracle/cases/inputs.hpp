// The numbers that cases are filled with. Inputs decide which faults can show.
#pragma once

#include <memory>

#include "oracle/contract/setup.hpp"

namespace scissorhands {

enum class InputKind {
  kGaussian,
  kPeaked,         ///< a few tokens take nearly all the attention
  kRepeatedKeys,   ///< ties between some tokens
  kEqualKeys,      ///< ties between all
  kZeroQueries,    ///< q = 0 on some steps
  kExtremeLogits,  ///< near +128 or −128, where exp overflows or underflows
  kDistantLogits,  ///< 60,000 or more from zero, past the usual finite stand-ins for −∞
  kRisingLogits,   ///< every token is a new maximum
  kSink,           ///< the first token takes the attention, and its value is 0
  kSubnormal,
  kHugeValues,       ///< as large as the type and the bound's domain allow
  kOneHotValues,     ///< the output shows the attention itself
  kNarrowGroups,     ///< rows that are flat, nearly so, or far from zero: hard for a quantiser
  kStrongAmongWeak,  ///< one token outweighs all the others, whose values share its sign
  // Only calls of attention have these three:
  kOutliers,    ///< a few logits lie far above or below all the others
  kNeedles,     ///< each query singles out a token at some edge, which it may not be meant to see
  kBottomless,  ///< one exact logit, as low as the type allows
  // With one-hot keys, q dictates every α:
  kNearThreshold,  ///< α = (1 ± 0.5/t)·threshold
  kNewestLow,      ///< only the r+1 newest tokens are marked
  kHairline,       ///< α = (1 ± 2^−13)·threshold
  kCloseScores,    ///< the scores of h2o or tova differ by a hair
  // Only those two policies have this:
  kVanishingWeights,  ///< most tokens get no attention at all, and so tie exactly
  // Only prompts have these:
  kUnevenHeads,   ///< some KV heads attend only to the newest tokens, and lose a shared budget
  kFaintQueries,  ///< attention is nearly even, so that scores differ by a hair
  kEdgeKeys,      ///< the tokens beside the edges of tiles take the attention
  kCloseNorms,
  kAllNorms,  ///< keys as short and as long as the domain allows, and keys of zeros
  kKeysInACone,
  // Only selections have these:
  kTiedScores,  ///< nearly all are equal, and a few are a little above or below
  kFewLevels,
  kNearTies,  ///< they differ only in their last bits
  kNegativeScores,
  kWideScores,  ///< of every size and sign, zeros and subnormal numbers among them
  kSortedScores,
  kClusteredScores,  ///< the highest lie in one stretch, or in one lane of a stride
  kEdgeScores,       ///< the highest lie beside the edges of tiles
};

std::string_view name(InputKind kind);
constexpr bool is_scripted(InputKind kind) {
  return InputKind::kNearThreshold <= kind && kind <= InputKind::kCloseScores;
}

/// The tokens of one (sequence, KV head), step by step.
class InputStream {
 public:
  /// Rows before their rounding to the subject's type.
  struct Rows {
    std::vector<double> q;     ///< [G, D]
    std::vector<double> k, v;  ///< [D]
  };

  virtual ~InputStream() = default;
  virtual Rows next() = 0;
};

std::unique_ptr<InputStream> scripted_inputs(InputKind kind, const CacheSetup& setup,
                                             std::uint64_t seed);

}  // namespace scissorhands
