// The exponential of each lane, and the loops that are made of it.
#pragma once

#include <array>
#include <limits>
#include <numbers>

#include "reference/vectors/lanes.hpp"

namespace scissorhands::SCISSORHANDS_LANES {

/// 1/n!. The first term that is left out is below 2^−57 for |r| ≤ ln 2 / 2.
inline constexpr auto kTaylorTerms = [] {
  std::array<double, 14> terms{1};
  double factorial = 1;
  for (std::size_t n = 1; n < terms.size(); ++n)
    terms[n] = 1 / (factorial *= static_cast<double>(n));
  return terms;
}();

/// e^x = 2^k·e^r, with a whole k and a small r. It is 0 below −708, so that it is never subnormal,
/// and infinite above 709.
inline Doubles exponential(Doubles x) {
  // Adding this rounds to a whole number, which then stands in the lowest bits of the sum.
  constexpr double kRounder = 0x1.8p52;
  // The first part of ln 2 has so few bits that its product with k is exact.
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const Doubles rounded = x * std::numbers::log2e + kRounder;
  const Doubles k = rounded - kRounder;
  const Doubles r = x - k * kLn2High - k * kLn2Low;
  // The terms go in pairs, so that fewer operations wait for one another.
  const auto pair = [&](std::size_t n) { return kTaylorTerms[n] + kTaylorTerms[n + 1] * r; };
  const Doubles r2 = r * r;
  const Doubles r4 = r2 * r2;
  const Doubles from_sixth = (pair(6) + r2 * pair(8)) + r4 * (pair(10) + r2 * pair(12));
  const Doubles series = 1 + (r + r2 * ((pair(2) + r2 * pair(4)) + r4 * from_sixth));
  const Words power_bits = (load<Words>(&rounded) + 1023) << 52;
  const Doubles result = series * load<Doubles>(&power_bits);
  const Doubles flushed = x < -708 ? Doubles{} : result;
  return x > 709 ? splat(std::numeric_limits<double>::infinity()) : flushed;
}

/// Replaces the numbers a vector at a time. The last few are padded to a vector, so that they round
/// as the others do.
template <class Function>
void transform_lanes(double* x, Index count, double padding, const Function& function) {
  const Index whole = count / kCount * kCount;
  for (Index i = 0; i < whole; i += kCount) store(x + i, function(load<Doubles>(x + i)));
  if (whole == count) return;
  Doubles last = splat(padding);
  for (Index i = whole; i < count; ++i) last[i - whole] = x[i];
  last = function(last);
  for (Index i = whole; i < count; ++i) x[i] = last[i - whole];
}

inline double largest(const double* x, Index count) {
  const Index whole = count / kCount * kCount;
  Doubles peaks = splat(x[0]);
  for (Index i = 0; i < whole; i += kCount) {
    const auto next = load<Doubles>(x + i);
    peaks = next > peaks ? next : peaks;
  }
  double peak = x[0];
  for (Index lane = 0; lane < kCount; ++lane) peak = peaks[lane] > peak ? peaks[lane] : peak;
  for (Index i = whole; i < count; ++i) peak = x[i] > peak ? x[i] : peak;
  return peak;
}

inline double exponentiate(double* x, Index count, double peak) {
  Doubles sums{};
  transform_lanes(x, count, -std::numeric_limits<double>::infinity(), [&](Doubles logits) {
    const Doubles weights = exponential(logits - peak);
    sums += weights;
    return weights;
  });
  return sum(sums);
}

inline void gate(double* x, Index count, double linear, double cubic) {
  transform_lanes(x, count, 0,
                  [&](Doubles z) { return z / (1 + exponential(-z * (linear + cubic * z * z))); });
}

}  // namespace scissorhands::SCISSORHANDS_LANES
