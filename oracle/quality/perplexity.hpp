// How well the reference predicts a text under a cache setting.
#pragma once

#include <cmath>

#include "oracle/quality/corpus.hpp"
#include "reference/base/matrix.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

class Attention;

struct Likelihood {
  Index tokens = 0;  ///< scored
  double total = 0;  ///< of their negative log-probabilities, in nats

  Likelihood& operator+=(const Likelihood& other) {
    tokens += other.tokens;
    total += other.total;
    return *this;
  }
  double nll() const { return total / static_cast<double>(tokens); }
  double perplexity() const { return std::exp(nll()); }
};

/// Long enough to hide the widening of the weights, and it bounds the memory of the activations.
inline constexpr Index kPiece = 1024;

/// A run of a window's tokens that goes through the model at once.
struct Piece {
  Index start = 0;
  std::span<const Token> tokens;
  Index first_row = 0;  ///< of those that predict a scored token
  std::span<const Token> targets;

  auto predicting(const Matrix& hidden) const {
    return hidden.middleRows(first_row, std::ssize(targets));
  }
};
/// Of the tokens from the position `from` on.
std::vector<Piece> pieces_of(const Window& window, Index longest, Index from = 0);

/// Runs the window through the model, `longest_piece` tokens at a time.
Likelihood score(const Checkpoint& model, const Window& window, Attention& attention,
                 Index longest_piece);

/// Each window with a fresh cache of the reference's.
Likelihood evaluate(const Checkpoint& model, std::span<const Window> windows,
                    const CacheRequest& cache, const Progress& progress = no_progress);

/// Throws InputError unless `cache` is valid for every window.
void validate(const CacheRequest& cache, const ModelConfig& model, std::span<const Window> windows);

}  // namespace scissorhands
