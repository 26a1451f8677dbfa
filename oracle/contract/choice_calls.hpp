// The calls of a subject that only chooses tokens, in the oracle's own types. Every number is exact
// in the setup's type.
#pragma once

#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

/// How far a prompt is to be compressed.
struct PromptSizes {
  Index tokens = 1;   ///< n
  Index keep = 1;     ///< for each KV head
  Index observe = 0;  ///< this and `pool` are 0 under a policy that scores keys alone
  Index pool = 0;
};

struct PromptCall : PromptSizes {
  std::vector<double> q;     ///< [n, Hq, D]
  std::vector<double> k, v;  ///< [n, Hkv, D]
};

struct SelectionCall {
  Index count = 1;
  Index slots = 1;                    ///< the width of the subject's table of scores
  std::vector<std::int32_t> lengths;  ///< [rows]
  std::vector<double> scores;         ///< [Σ lengths], row after row
};

/// A plug-in's selection starts as this, since the usual −1 would pass for padding.
inline constexpr std::int32_t kUnwrittenSlot = 0x7F7F7F7F;

/// The answer to either: each KV head's positions, or each row's slots with their padding.
using Chosen = std::vector<std::vector<Index>>;

}  // namespace scissorhands
