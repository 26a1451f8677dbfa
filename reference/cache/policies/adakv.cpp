// Ada-KV (Feng et al., arXiv 2407.11550): SnapKV's scores, with one budget for a layer's heads.
#include <algorithm>
#include <limits>

#include "reference/cache/held_tokens.hpp"
#include "reference/cache/policies/kinds.hpp"

namespace scissorhands {
namespace {

/// A head is sure of one token in this many of its budget. Its protected tokens count among them.
constexpr Index kBudgetOverSafe = 5;

std::vector<std::vector<Index>> keep_best_of_layer(std::span<const HeldTokens> heads) {
  const Index count = std::ssize(heads);
  const Index budget = heads.front().options->budget;
  // The heads are interleaved, so that of equal scores the newest stay, whichever head has them.
  std::vector<double> contested(count * heads.front().slots(),
                                std::numeric_limits<double>::infinity());
  for (Index head = 0; head < count; ++head) {
    const std::vector<double> scores = heads[head].policy->scores(heads[head]);
    for (const Index slot : all_but_best(scores, budget / kBudgetOverSafe)) {
      contested[slot * count + head] = scores[slot];
    }
  }
  std::vector<std::vector<Index>> dropped(count);
  for (const Index place : all_but_best(contested, count * budget)) {
    dropped[place % count].push_back(place / count);
  }
  return dropped;
}

}  // namespace

PolicyKind adakv_policy() {
  PolicyKind kind = snapkv_policy();
  kind.name = "adakv";
  kind.choose = keep_best_of_layer;
  kind.head_bytes = 4;  // Its heads differ in length, so each needs a 32-bit offset.
  return kind;
}

}  // namespace scissorhands
