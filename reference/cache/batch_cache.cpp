#include "reference/cache/batch_cache.hpp"

#include "reference/base/errors.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

std::vector<double> side_by_side(const std::vector<HeadCache>& heads,
                                 MatrixView (HeadCache::*tensor)() const) {
  const Index dim = heads.front().keys().cols();
  const Index width = std::ssize(heads) * dim;
  std::vector<double> all(heads.front().held() * width);
  Eigen::Map<Matrix> rows(all.data(), heads.front().held(), width);
  for (Index head = 0; head < std::ssize(heads); ++head) {
    rows.middleCols(head * dim, dim) = (heads[head].*tensor)();
  }
  return all;
}

}  // namespace

BatchCache::BatchCache(Index batch, const HeadShape& heads, const AttentionSpec& attention,
                       CacheOptions options)
    : heads_(heads), attention_(attention), options_(std::move(options)), caches_(batch) {
  if (options_.prompt > 0) {
    throw InputError("prompt-tokens: only eval, generate and analyze compress a prompt");
  }
  for (Index sequence = 0; sequence < batch; ++sequence) reset(sequence);
}

BatchCache::~BatchCache() = default;

std::vector<double> BatchCache::feed(Index sequence, std::span<const double> q,
                                     std::span<const double> k, std::span<const double> v) {
  const Index steps = std::ssize(k) / heads_.kv_width();
  for (const auto& [tensor, rows] : {std::pair("key", k), std::pair("value", v)}) {
    std::vector<double> stored(rows.begin(), rows.end());
    for (Index row = 0; row < steps * heads_.kv_heads; ++row) {
      if (store(std::span(stored).subspan(row * heads_.head_dim, heads_.head_dim), options_.kv))
        continue;
      throw InputError("a {} is NaN or does not fit {}", tensor, name(options_.kv));
    }
  }
  std::vector<double> out(q.size());
  for (Index head = 0; head < heads_.kv_heads; ++head) {
    const auto own = [&](std::span<const double> rows, Index width) -> MatrixView {
      return Eigen::Map<const Matrix>(rows.data(), steps, heads_.kv_heads * width)
          .middleCols(head * width, width);
    };
    const Index group_width = heads_.group() * heads_.head_dim;
    caches_.at(sequence)[head].feed(own(q, group_width), own(k, heads_.head_dim),
                                    own(v, heads_.head_dim),
                                    Eigen::Map<Matrix>(out.data(), steps, heads_.query_width())
                                        .middleCols(head * group_width, group_width));
  }
  return out;
}

void BatchCache::reset(Index sequence) {
  std::vector<HeadCache>& heads = caches_.at(sequence);
  heads.clear();
  for (Index head = 0; head < heads_.kv_heads; ++head) {
    heads.emplace_back(options_, heads_.head_dim, attention_);
  }
}

Index BatchCache::steps(Index sequence) const { return caches_.at(sequence).front().steps(); }

std::vector<std::vector<Index>> BatchCache::held(Index sequence) const {
  std::vector<std::vector<Index>> positions;
  for (const HeadCache& head : caches_.at(sequence)) positions.push_back(head.positions());
  return positions;
}

std::vector<double> BatchCache::keys(Index sequence) const {
  return side_by_side(caches_.at(sequence), &HeadCache::keys);
}

std::vector<double> BatchCache::values(Index sequence) const {
  return side_by_side(caches_.at(sequence), &HeadCache::values);
}

}  // namespace scissorhands
