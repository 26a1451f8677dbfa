#include "oracle/cases/inputs.hpp"

#include <array>

namespace scissorhands {

std::string_view name(InputKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"Gaussian",
                                                           "peaked attention",
                                                           "repeated keys",
                                                           "equal keys",
                                                           "zero queries",
                                                           "logits near 128 or -128",
                                                           "logits 60,000 or more from zero",
                                                           "rising logits",
                                                           "an attention sink",
                                                           "subnormal numbers",
                                                           "huge values",
                                                           "one-hot values",
                                                           "narrow groups",
                                                           "one strong key among weak ones",
                                                           "a few logits far from the others",
                                                           "queries that single out tokens",
                                                           "one exact, very low logit",
                                                           "attention near the threshold",
                                                           "only the newest marked",
                                                           "attention a hair from the threshold",
                                                           "scores a hair apart",
                                                           "weights that are exactly zero",
                                                           "heads that attend unevenly",
                                                           "nearly even attention",
                                                           "strong keys at the edges of tiles",
                                                           "keys of nearly one length",
                                                           "keys of every length",
                                                           "keys that share a direction",
                                                           "a mass of ties",
                                                           "a few levels",
                                                           "near-ties",
                                                           "negative scores",
                                                           "scores of every size",
                                                           "sorted scores",
                                                           "high scores in a cluster",
                                                           "high scores at the edges of tiles"});
  static_assert(kNames.size() == static_cast<std::size_t>(InputKind::kEdgeScores) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace scissorhands
