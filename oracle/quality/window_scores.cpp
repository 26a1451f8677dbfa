#include "oracle/quality/window_scores.hpp"

#include "oracle/quality/stopwatch.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {

SweepUnit score_window(const Checkpoint& model, const Window& window,
                       std::span<const CacheRequest> caches) {
  const Index length = std::ssize(window.tokens);
  SweepUnit unit{.count = window.scored(), .scores = std::vector<Scores>(caches.size())};
  std::vector<std::optional<ReferenceAttention>> attentions(caches.size());
  for (const Piece& piece : pieces_of(window, kPiece)) {
    Stopwatch clock;
    std::vector<Matrix> hidden;
    for (std::size_t s = 0; s < caches.size(); ++s) {
      if (!attentions[s]) attentions[s].emplace(model.config, caches[s], length);
      hidden.emplace_back(
          piece.predicting(forward(model, piece.tokens, piece.start, *attentions[s])));
      if (piece.start + kPiece >= length) attentions[s].reset();
      unit.scores[s].seconds += clock.lap();
    }
    if (piece.targets.empty()) continue;
    const std::vector<Predictions> predicted = predict(model, hidden, piece.targets);
    const double share_of_head = clock.lap() / static_cast<double>(caches.size());
    for (std::size_t s = 0; s < caches.size(); ++s) {
      Scores& scores = unit.scores[s];
      scores.main -= predicted[s].log_probability.sum();
      scores.second += predicted[s].divergence.sum();
      for (std::size_t row = 0; row < piece.targets.size(); ++row) {
        if (predicted[s].top[row] == predicted[0].top[row]) ++scores.same;
      }
      scores.seconds += share_of_head;
    }
  }
  return unit;
}

std::vector<SweepUnit> score_windows(const std::function<ModelSubject&(KvFormat)>& decoder_for,
                                     std::span<const Window> windows,
                                     std::span<const CacheRequest> caches) {
  std::vector<SweepUnit> units(windows.size());
  for (const CacheRequest& cache : caches) {
    ModelSubject& decoder = decoder_for(cache.kv);
    Stopwatch clock;
    const std::vector<Likelihood> scored = score(decoder, windows, {cache, std::ssize(windows)});
    const double each = clock.lap() / static_cast<double>(windows.size());
    for (std::size_t i = 0; i < units.size(); ++i) {
      units[i].count = scored[i].tokens;
      units[i].scores.push_back({.main = scored[i].total, .seconds = each});
    }
  }
  return units;
}

}  // namespace scissorhands
