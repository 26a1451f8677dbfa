// The innermost loops. Each is compiled for the roundings that a variant puts into it.
#pragma once

#include <array>
#include <span>

#include "proptests/mutants/attend/roundings.hpp"

namespace scissorhands::toy::attend {

template <Rounding round>
void round_each(std::span<float> numbers, Formats formats) {
  for (float& x : numbers) x = round(x, formats);
}

/// q·k, summed in several lanes.
template <Rounding product = unrounded, Rounding sum = unrounded>
float dot(std::span<const float> q, const float* key, Formats formats) {
  constexpr std::size_t kLanes = 8;
  std::array<float, kLanes> lanes{};
  std::size_t i = 0;
  for (; i + kLanes <= q.size(); i += kLanes) {
    // Left as a loop, this becomes one vector operation.
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      lanes[lane] = sum(lanes[lane] + product(q[i + lane] * key[i + lane], formats), formats);
  }
  for (std::size_t width = kLanes / 2; i > 0 && width > 0; width /= 2) {
    for (std::size_t lane = 0; lane < width; ++lane)
      lanes[lane] = sum(lanes[lane] + lanes[lane + width], formats);
  }
  float total = lanes[0];
  for (; i < q.size(); ++i) total = sum(total + product(q[i] * key[i], formats), formats);
  return total;
}

template <Rounding product = unrounded, Rounding sum = unrounded>
void add_weighted(std::span<float> sums, float weight, const float* value, Formats formats) {
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = sum(sums[i] + product(weight * value[i], formats), formats);
}

}  // namespace scissorhands::toy::attend
