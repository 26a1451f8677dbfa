#include "proptests/mutants/choices/compressor.hpp"

namespace scissorhands::toy::choices {
namespace {

/// The scores of one prompt.
class Scorer {
 public:
  Scorer(const Compressor& parts, const Prompt& prompt)
      : parts_(parts),
        prompt_(prompt),
        config_(*prompt.config),
        type_(static_cast<FloatType>(config_.io_type)),
        narrow_(type_ == FloatType::kBF16 ? type_ : FloatType::kF16) {}

  Floats of(Index head, std::string_view policy) const {
    std::vector<Floats> keys;
    keys.reserve(prompt_.tokens);
    for (Index j = 0; j < prompt_.tokens; ++j)
      keys.push_back(row(prompt_.k, j * config_.kv_heads + head));
    if (policy == "keydiff") return by_difference(keys);
    if (policy != "knorm") return by_attention(keys, head);
    Floats scores;
    for (const Floats& key : keys) scores.push_back(-norm(key));
    return scores;
  }

 private:
  float stored(float x) const { return parts_.store(x, narrow_); }
  float over(float x, float divisor) const {
    return stored(parts_.reorders ? x * (1 / divisor) : x / divisor);
  }
  float sum(Index count, const auto& term) const {
    float total = 0;
    for (Index i = 0; i < count; ++i) total += term(parts_.reorders ? count - 1 - i : i);
    return total;
  }

  Floats row(const void* tensor, Index index) const {
    const std::size_t bytes = config_.head_dim * byte_size(type_);
    const std::vector<double> wide =
        decode_all({static_cast<const char*>(tensor) + index * bytes, bytes}, type_);
    return {wide.begin(), wide.end()};
  }

  /// Squares are stored too, where they fit.
  float norm(const Floats& x) const {
    const auto kept = [&](float wide) { return std::isinf(stored(wide)) ? wide : stored(wide); };
    return stored(
        std::sqrt(kept(sum(config_.head_dim, [&](Index i) { return kept(parts_.square(x[i])); }))));
  }

  Floats unit(Floats x) const {
    const float length = parts_.guard(norm(x));
    for (float& element : x) element = over(element, length);
    return x;
  }

  Floats by_difference(const std::vector<Floats>& keys) const {
    std::vector<Floats> units;
    units.reserve(keys.size());
    for (const Floats& key : keys) units.push_back(unit(key));
    const std::vector<Floats>& averaged = parts_.averages_unit_keys ? units : keys;
    const Index count = parts_.averaged_keys(prompt_.tokens);
    Floats centre;
    for (Index i = 0; i < config_.head_dim; ++i)
      centre.push_back(
          over(sum(count, [&](Index j) { return averaged[j][i]; }), static_cast<float>(count)));
    const auto dot = [&](const Floats& a, const Floats& b) {
      return stored(
          sum(config_.head_dim, [&](Index i) { return stored(parts_.multiply(a[i], b[i])); }));
    };
    const Floats direction = unit(centre);
    Floats scores;
    for (Index j = 0; j < prompt_.tokens; ++j) {
      scores.push_back(parts_.reorders ? -over(dot(keys[j], centre), parts_.guard(norm(keys[j])) *
                                                                         parts_.guard(norm(centre)))
                                       : -dot(units[j], direction));
    }
    return scores;
  }

  /// Adds one query's attention to `sums`.
  void add_votes(Floats& sums, Floats q, const std::vector<Floats>& keys, Index seen) const {
    const auto scale = static_cast<float>(config_.scale);
    for (float& x : q) x *= parts_.reorders ? scale : 1;
    Floats weights;
    for (Index j = 0; j < seen; ++j) {
      const float product =
          stored(sum(config_.head_dim, [&](Index i) { return q[i] * keys[j][i]; }));
      weights.push_back(parts_.reorders ? product : stored(product * scale));
    }
    const float peak = std::ranges::max(weights);
    for (float& weight : weights) weight = std::exp(weight - peak);
    const float total = sum(seen, [&](Index j) { return weights[j]; });
    for (Index j = 0; j < seen; ++j) sums[j] += over(weights[j], total);
  }

  Floats by_attention(const std::vector<Floats>& keys, Index head) const {
    const Index group = config_.query_heads / config_.kv_heads;
    const Index scored = prompt_.tokens - prompt_.observe;
    Floats scores(scored);
    for (Index member = 0; member < group; ++member) {
      Floats means(prompt_.tokens);
      for (Index query = scored; query < prompt_.tokens; ++query) {
        add_votes(means,
                  row(prompt_.q, query * config_.query_heads + parts_.voter(head, member, config_)),
                  keys, parts_.keys_seen(query, prompt_));
      }
      for (Index j = 0; j < prompt_.tokens; ++j)
        means[j] = over(means[j], static_cast<float>(parts_.votes(j, prompt_)));
      for (Index j = 0; j < scored; ++j) {
        const std::pair<Index, Index> span = parts_.pooled(j, prompt_);
        const Index count = span.second - span.first;
        scores[j] += over(sum(count, [&](Index i) { return means[span.first + i]; }),
                          static_cast<float>(parts_.pads_with_zeros ? prompt_.pool : count));
      }
    }
    for (float& score : scores) score = over(score, static_cast<float>(group));
    scores.resize(prompt_.tokens, parts_.protect(std::ranges::max(scores)));
    return scores;
  }

  const Compressor& parts_;
  const Prompt& prompt_;
  const Config& config_;
  FloatType type_, narrow_;
};

}  // namespace

void Compressor::run(const Prompt& prompt, std::string_view policy) const {
  const auto sort_best_first = [&](std::vector<Ranked>& tokens) {
    std::ranges::sort(tokens, std::greater{}, [&](const Ranked& token) {
      return std::pair(std::isnan(token.score) ? INFINITY : token.score,
                       newest_wins_ties ? token.position : -token.position);
    });
  };
  const Scorer scorer(*this, prompt);
  const Index heads = prompt.config->kv_heads;
  const Index own = policy == "adakv" ? safe(prompt) : prompt.keep;
  std::vector<Ranked> kept, others;
  for (Index head = 0; head < heads; ++head) {
    std::vector<Ranked> tokens;
    for (const float score : scorer.of(head, policy))
      tokens.push_back({head, std::ssize(tokens), score});
    amend(tokens);
    sort_best_first(tokens);
    kept.insert(kept.end(), tokens.begin(), tokens.begin() + own);
    others.insert(others.end(), tokens.begin() + own, tokens.end());
  }
  sort_best_first(others);
  kept.insert(kept.end(), others.begin(), others.begin() + heads * (prompt.keep - own));
  std::fill_n(prompt.kept_count, heads, 0);
  for (const Ranked& token : kept) {
    prompt.kept[token.head * prompt.tokens + prompt.kept_count[token.head]++] =
        static_cast<std::int32_t>(token.position);
  }
}

}  // namespace scissorhands::toy::choices
