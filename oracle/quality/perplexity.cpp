#include "oracle/quality/perplexity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {

std::vector<Piece> pieces_of(const Window& window, Index longest, Index from) {
  const Index length = std::ssize(window.tokens);
  std::vector<Piece> pieces;
  for (Index start = from; start < length; start += longest) {
    const Index count = std::min(longest, length - start);
    Piece& piece = pieces.emplace_back(Piece{start, window.tokens.subspan(start, count)});
    // The row of position p predicts the token at p + 1.
    const Index first = std::max(start, window.first_scored - 1);
    const Index rows = std::min(start + count, length - 1) - first;
    if (rows <= 0) continue;
    piece.first_row = first - start;
    piece.targets = window.tokens.subspan(first + 1, rows);
  }
  return pieces;
}

Likelihood score(const Checkpoint& model, const Window& window, Attention& attention,
                 Index longest_piece) {
  Likelihood result{.tokens = window.scored()};
  for (const Piece& piece : pieces_of(window, longest_piece)) {
    const Matrix hidden = forward(model, piece.tokens, piece.start, attention);
    if (piece.targets.empty()) continue;
    result.total -= log_probabilities(model, piece.predicting(hidden), piece.targets).sum();
  }
  return result;
}

void validate(const CacheRequest& cache, const ModelConfig& model,
              std::span<const Window> windows) {
  std::set<Index> lengths;
  for (const Window& window : windows) lengths.insert(std::ssize(window.tokens));
  for (const Index length : lengths) cache.resolve(length, model.layers);
}

Likelihood evaluate(const Checkpoint& model, std::span<const Window> windows,
                    const CacheRequest& cache, const Progress& progress) {
  const std::string job = fmt::format("scoring {} {}", cache.policy, name(cache.kv));
  Likelihood likelihood;
  for (const Window& window : windows) {
    progress(job, &window - windows.data(), std::ssize(windows));
    ReferenceAttention attention(model.config, cache, std::ssize(window.tokens));
    likelihood += score(model, window, attention, kPiece);
  }
  return likelihood;
}

}  // namespace scissorhands
