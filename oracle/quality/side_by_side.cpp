#include "oracle/quality/side_by_side.hpp"

#include <algorithm>

#include "reference/cache/layer_feed.hpp"
#include "reference/transformer/forward.hpp"

namespace scissorhands {
namespace {

/// The rows of the windows follow one another.
class SideBySide final : public Attention {
 public:
  SideBySide(const ModelConfig& config, std::span<const Window> windows,
             const CacheRequest& cache) {
    for (const Window& window : windows) {
      caches_.emplace_back(config, cache, std::ssize(window.tokens));
      feeds_.push_back({{}, std::ssize(tokens), std::ssize(window.tokens)});
      tokens.insert(tokens.end(), window.tokens.begin(), window.tokens.end());
      std::ranges::copy(consecutive(0, feeds_.back().rows), std::back_inserter(positions));
      lengths_.resize(tokens.size(), feeds_.back().rows);
    }
  }

  Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) override {
    for (std::size_t i = 0; i < feeds_.size(); ++i) feeds_[i].heads = caches_[i].heads(layer);
    Matrix out(q.rows(), q.cols());
    feed_together(feeds_, q, k, v, out);
    return out;
  }

  Index length_of(Index row) const override { return lengths_[row]; }

  std::vector<Matrix> by_window(const Matrix& hidden) const {
    return map_each(feeds_, [&](const LayerFeed& feed) -> Matrix {
      return hidden.middleRows(feed.first_row, feed.rows);
    });
  }

  std::vector<Token> tokens;
  std::vector<Index> positions;

 private:
  std::vector<ReferenceAttention> caches_;
  std::vector<LayerFeed> feeds_;
  std::vector<Index> lengths_;  // for each row
};

}  // namespace

Index windows_at_once(const ModelConfig& model, Index longest,
                      std::span<const CacheRequest> caches) {
  // This bounds the activations, at 4 MiB for each tensor as wide as the queries.
  constexpr Index kMostNumbers = Index{1} << 19;
  if (std::ranges::none_of(caches, gains_side_by_side)) return 1;
  return std::max<Index>(1, kMostNumbers / (longest * model.heads.query_width()));
}

bool gains_side_by_side(const CacheRequest& cache) {
  const PolicyKind& kind = cache.kind();
  return kind.mixes_sequences && (!cache.prompt_tokens || kind.chooses_at_every_step);
}

std::vector<Matrix> forward_side_by_side(const Checkpoint& model, std::span<const Window> windows,
                                         const CacheRequest& cache) {
  SideBySide all(model.config, windows, cache);
  return all.by_window(forward(model, all.tokens, all.positions, all));
}

}  // namespace scissorhands
