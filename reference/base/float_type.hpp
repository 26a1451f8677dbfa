// The binary floating-point formats, and exact conversions to and from float64.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

enum class FloatType { kF64, kF32, kF16, kBF16 };
inline constexpr std::array<std::string_view, 4> kFloatTypeNames{"f64", "f32", "f16", "bf16"};

std::string_view name(FloatType type);
Index byte_size(FloatType type);
double largest_finite(FloatType type);

/// The distance from |x| to the next larger magnitude that `type` holds.
double ulp(double x, FloatType type);

/// The nearest value of `type`, ties to even, rounded once. Overflow gives an infinity.
double round_to(double x, FloatType type);
/// The same for each value, in place.
void round_all(std::span<double> values, FloatType type);

inline float widen_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

inline float widen_f16(std::uint16_t bits) {
  // Moving the fields into a float leaves the exponent 112 too small, for subnormals as well.
  const std::uint32_t fields = (bits & 0x7FFFU) << 13;
  const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(fields) * 0x1p112F);
  const std::uint32_t magnitude = fields >= 0x0F800000U ? fields | 0x7F800000U : finite;
  return std::bit_cast<float>(magnitude | (bits & 0x8000U) << 16);
}

/// The element stored at `bytes`, which need no alignment.
double decode(const char* bytes, FloatType type);
std::vector<double> decode_all(std::string_view bytes, FloatType type);

/// The values rounded to `type`, in its memory layout.
std::string encode_all(std::span<const double> values, FloatType type);

}  // namespace scissorhands
