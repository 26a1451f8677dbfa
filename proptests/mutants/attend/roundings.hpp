// Roundings of a float32 to fewer bits. They are inline, so that a loop over them is vectorised.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reference/base/byte_format.hpp"
#include "reference/base/float_type.hpp"

namespace scissorhands::toy::attend {

/// What "16 bits" and "fp8" mean in one call.
struct Formats {
  FloatType narrow = FloatType::kF16;
  std::optional<ByteFormat> fp8;  ///< only with an fp8 cache
};

using Rounding = float (*)(float, const Formats&);

inline float masked(float x, std::uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & mask);
}

/// Keeps this many bits of the fraction, and drops the rest.
inline float cut_to(float x, int fraction_bits) { return masked(x, ~0U << (23 - fraction_bits)); }

inline float to_bf16(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  return std::bit_cast<float>((bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U);
}

inline float to_f16(float x) {
  // The last place of this addend is the last place of x in fp16, so the sum does the rounding.
  const float addend = std::min(std::max(masked(x, 0x7F800000U), 0x1p-14F), 0x1p16F) * 0x1p13F;
  const float size = (std::abs(x) + addend) - addend;
  return std::copysign(size > 65504 ? INFINITY : size, x);
}

inline float unrounded(float x, const Formats&) { return x; }
inline float flushed(float x, const Formats&) { return std::abs(x) < 0x1p-126F ? 0 : x; }
inline float to_tf32(float x, const Formats&) { return cut_to(x, 10); }

inline float to_16_bits(float x, const Formats& formats) {
  return formats.narrow == FloatType::kBF16 ? to_bf16(x) : to_f16(x);
}

// These two change nothing unless the cache is fp8.
inline float to_fp8(float x, const Formats& formats) {
  return formats.fp8 ? static_cast<float>(round_to(x, *formats.fp8)) : x;
}
inline float to_14_bits(float x, const Formats& formats) {
  return cut_to(x, formats.fp8 ? 13 : 23);
}

}  // namespace scissorhands::toy::attend
