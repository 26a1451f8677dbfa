#include "oracle/quality/window_scores.hpp"

#include <map>

#include "oracle/quality/shared_prompt.hpp"
#include "oracle/quality/side_by_side.hpp"
#include "oracle/quality/stopwatch.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {

namespace {

/// One setting on its way through a window.
struct Runner {
  std::optional<ReferenceAttention> caches;
  /// The result of the whole forward pass, if that was run beside other windows.
  std::optional<Matrix> finished;
  double seconds = 0;  ///< that this took
};

SweepUnit run_window(const Checkpoint& model, const Window& window,
                     std::span<const CacheRequest> caches, std::vector<Runner> runners) {
  const Index length = std::ssize(window.tokens);
  SweepUnit unit{.count = window.scored(), .scores = map_each(runners, [](const Runner& runner) {
                                             return Scores{.seconds = runner.seconds};
                                           })};
  const Index common = common_prompt(caches);
  const Index prompt = caches.size() > 1 && common < window.first_scored ? common : 0;
  std::map<KvFormat, SharedPrompt> prompts;
  Stopwatch clock;
  for (const CacheRequest& cache : caches) {
    prompts.try_emplace(cache.kv, model, window.tokens.first(prompt), cache.kv, length);
  }
  const double share_of_prompts = clock.lap() / static_cast<double>(caches.size());
  for (Scores& scores : unit.scores) scores.seconds += share_of_prompts;
  const auto run_piece = [&](std::size_t s, const Piece& piece) -> Matrix {
    Runner& runner = runners[s];
    if (runner.finished) return runner.finished->middleRows(piece.start, std::ssize(piece.tokens));
    if (!runner.caches) {
      prompts.at(caches[s].kv).show_to(runner.caches.emplace(model.config, caches[s], length));
    }
    Matrix hidden = forward(model, piece.tokens, piece.start, *runner.caches);
    if (piece.start + kPiece >= length) runner.caches.reset();
    return hidden;
  };
  for (const Piece& piece : pieces_of(window, kPiece, prompt)) {
    clock.lap();
    std::vector<Matrix> hidden;
    for (std::size_t s = 0; s < caches.size(); ++s) {
      hidden.emplace_back(piece.predicting(run_piece(s, piece)));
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

}  // namespace

std::vector<SweepUnit> score_windows(const Checkpoint& model, std::span<const Window> windows,
                                     std::span<const CacheRequest> caches) {
  std::vector<std::vector<Runner>> runners(windows.size());
  for (std::vector<Runner>& of_window : runners) of_window.resize(caches.size());
  for (std::size_t s = 0; s < caches.size() && windows.size() > 1; ++s) {
    if (!gains_side_by_side(caches[s])) continue;
    Stopwatch clock;
    std::vector<Matrix> hidden = forward_side_by_side(model, windows, caches[s]);
    const double each = clock.lap() / static_cast<double>(windows.size());
    for (std::size_t i = 0; i < windows.size(); ++i) {
      runners[i][s] = {.finished = std::move(hidden[i]), .seconds = each};
    }
  }
  std::vector<SweepUnit> units;
  units.reserve(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    units.push_back(run_window(model, windows[i], caches, std::move(runners[i])));
  }
  return units;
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
