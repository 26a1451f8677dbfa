#include "reference/transformer/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/transformer/rows.hpp"

namespace scissorhands {
namespace {

/// Llama 3 blends by the number of turns that a pair makes in the original context.
double share_kept_by_llama3(const RopeConfig& rope, double frequency) {
  const double turns = rope.original_context * frequency / (2 * std::numbers::pi);
  return std::clamp((turns - rope.low_frequency_factor) /
                        (rope.high_frequency_factor - rope.low_frequency_factor),
                    0.0, 1.0);
}

/// YaRN (Peng et al., arXiv 2309.00071) blends by the pair's number, between the two pairs that
/// make the given numbers of turns. The limits and the least width are those of transformers.
double share_kept_by_yarn(const RopeConfig& rope, Index pair) {
  const auto turned = static_cast<double>(rope.turned);
  const auto pair_that_makes = [&](double turns) {
    return turned * std::log(rope.original_context / (turns * 2 * std::numbers::pi)) /
           (2 * std::log(rope.theta));
  };
  const double fast = pair_that_makes(rope.high_frequency_factor);
  const double slow = pair_that_makes(rope.low_frequency_factor);
  const double first = std::max(rope.blends_whole_pairs ? std::floor(fast) : fast, 0.0);
  const double last = std::min(rope.blends_whole_pairs ? std::ceil(slow) : slow, turned - 1);
  const double width = last == first ? 0.001 : last - first;
  return 1 - std::clamp((static_cast<double>(pair) - first) / width, 0.0, 1.0);
}

/// In radians for each position.
double rope_frequency(const RopeConfig& rope, Index pair, bool is_long) {
  using enum RopeConfig::Scaling;
  const double plain =
      std::pow(rope.theta, -2.0 * static_cast<double>(pair) / static_cast<double>(rope.turned));
  if (rope.scaling == kLongRope)
    return plain / (is_long ? rope.long_factors : rope.short_factors)[pair];
  if (rope.scaling != kLlama3 && rope.scaling != kYarn) return plain / rope.factor;
  const double kept =
      rope.scaling == kYarn ? share_kept_by_yarn(rope, pair) : share_kept_by_llama3(rope, plain);
  return (1 - kept) * plain / rope.factor + kept * plain;
}

}  // namespace

bool turns_differently(const ModelConfig& model, Index length, Index other) {
  const auto differs = [&](const std::optional<RopeConfig>& rope) {
    return rope && rope->is_long(length) != rope->is_long(other);
  };
  return differs(model.rope) || differs(model.windowed_rope);
}

Rotation::Rotation(const RopeConfig& config, Index head_dim, std::span<const Index> positions,
                   std::span<const Index> lengths)
    : head_dim_(head_dim),
      cosines_(positions.size(), config.turned / 2),
      sines_(positions.size(), config.turned / 2) {
  for (Index pair = 0; pair < cosines_.cols(); ++pair) {
    const double in_short = rope_frequency(config, pair, false);
    const double in_long = rope_frequency(config, pair, true);
    for (Index row = 0; row < cosines_.rows(); ++row) {
      const bool is_long = !lengths.empty() && config.is_long(lengths[row]);
      const double angle = static_cast<double>(positions[row]) * (is_long ? in_long : in_short);
      cosines_(row, pair) = config.amplitude * std::cos(angle);
      sines_(row, pair) = config.amplitude * std::sin(angle);
    }
  }
}

void Rotation::apply(Matrix& x) const {
  const Index half = cosines_.cols();
  for_each_row(x.rows(), [&](Index row) {
    for (Index head = 0; head < x.cols(); head += head_dim_) {
      for (Index pair = 0; pair < half; ++pair) {
        const double a = x(row, head + pair);
        const double b = x(row, head + half + pair);
        x(row, head + pair) = a * cosines_(row, pair) - b * sines_(row, pair);
        x(row, head + half + pair) = b * cosines_(row, pair) + a * sines_(row, pair);
      }
    }
  });
}

}  // namespace scissorhands
