#include "reference/base/float_type.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace scissorhands {
namespace {

struct Format {
  Index bytes;
  int fraction_bits;
  double smallest_normal;
  double largest;
};

constexpr std::array<Format, 4> kFormats{{
    {8, 52, 0x1p-1022, std::numeric_limits<double>::max()},
    {4, 23, 0x1p-126, 0x1.FFFFFEp127},
    {2, 10, 0x1p-14, 65504},
    {2, 7, 0x1p-126, 0x1.FEp127},
}};

constexpr const Format& format_of(FloatType type) {
  return kFormats[static_cast<std::size_t>(type)];
}

/// Calls `loop` with `type` as a constant, so that a long loop is compiled for that type alone.
void with_constant(FloatType type, const auto& loop) {
  using enum FloatType;
  switch (type) {
    case kF64: return loop(std::integral_constant<FloatType, kF64>());
    case kF32: return loop(std::integral_constant<FloatType, kF32>());
    case kF16: return loop(std::integral_constant<FloatType, kF16>());
    case kBF16: return loop(std::integral_constant<FloatType, kBF16>());
  }
}

[[gnu::always_inline]] inline double spacing_at(double x, FloatType type) {
  constexpr std::uint64_t kExponentField = 0x7FF0'0000'0000'0000;
  const Format& format = format_of(type);
  const auto power_of_two = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & kExponentField);
  return std::max(power_of_two, format.smallest_normal) /
         static_cast<double>(std::uint64_t{1} << format.fraction_bits);
}

/// This and f16_bits only select among values, so that their loops run on vectors.
[[gnu::always_inline]] inline double rounded(double x, FloatType type) {
  if (type == FloatType::kF64) return x;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double spacing = spacing_at(x, type);
  const double nearest = std::nearbyint(x / spacing) * spacing;
  const double held =
      std::abs(nearest) > format_of(type).largest ? std::copysign(kInfinity, x) : nearest;
  return std::abs(x) < kInfinity ? held : x;
}

template <class T>
T read_as(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// The bits of a value that f16 holds exactly.
[[gnu::always_inline]] inline std::uint32_t f16_bits(double x) {
  constexpr std::uint32_t kInfinity = 0x7F80'0000;
  constexpr std::uint32_t kSmallestNormal = 0x3880'0000;
  const auto single = static_cast<float>(x);
  const auto size = std::bit_cast<std::uint32_t>(std::abs(single));
  // Adding ½ leaves a subnormal's count of spacings in the lowest bits.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(single) + 0.5F) & 0x3FF;
  const std::uint32_t normal = std::min((size >> 13) - (112U << 10), 0x7C00U);
  const std::uint32_t sign = std::bit_cast<std::uint32_t>(single) >> 16 & 0x8000;
  return size > kInfinity ? 0x7E00 : sign | (size < kSmallestNormal ? subnormal : normal);
}

[[gnu::always_inline]] inline std::uint64_t bits_of(double exact, FloatType type) {
  if (type == FloatType::kF64) return std::bit_cast<std::uint64_t>(exact);
  if (type == FloatType::kF16) return f16_bits(exact);
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(exact));
  return type == FloatType::kF32 ? bits : bits >> 16;
}

}  // namespace

std::string_view name(FloatType type) { return kFloatTypeNames[static_cast<std::size_t>(type)]; }
Index byte_size(FloatType type) { return format_of(type).bytes; }
double largest_finite(FloatType type) { return format_of(type).largest; }

double ulp(double x, FloatType type) { return spacing_at(x, type); }
double round_to(double x, FloatType type) { return rounded(x, type); }

double decode(const char* bytes, FloatType type) {
  if (type == FloatType::kF64) return read_as<double>(bytes);
  if (type == FloatType::kF32) return read_as<float>(bytes);
  const auto bits = read_as<std::uint16_t>(bytes);
  return type == FloatType::kF16 ? widen_f16(bits) : widen_bf16(bits);
}

std::vector<double> decode_all(std::string_view bytes, FloatType type) {
  const Index size = byte_size(type);
  std::vector<double> values(std::ssize(bytes) / size);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = decode(&bytes[i * size], type);
  return values;
}

void round_all(std::span<double> values, FloatType type) {
  with_constant(type, [&](auto constant) {
    const Index count = std::ssize(values);
#pragma omp simd
    for (Index i = 0; i < count; ++i) values[i] = rounded(values[i], constant());
  });
}

std::string encode_all(std::span<const double> values, FloatType type) {
  std::string bytes(values.size() * byte_size(type), '\0');
  with_constant(type, [&](auto constant) {
    constexpr Index kSize = format_of(constant()).bytes;
    using Word = std::conditional_t<kSize == 2, std::uint16_t,
                                    std::conditional_t<kSize == 4, std::uint32_t, std::uint64_t>>;
    // A store of bytes could change what is captured, so the loop works on copies.
    const double* const numbers = values.data();
    const Index count = std::ssize(values);
    char* const words = bytes.data();
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const auto bits = static_cast<Word>(bits_of(rounded(numbers[i], constant()), constant()));
      std::memcpy(words + i * kSize, &bits, kSize);
    }
  });
  return bytes;
}

}  // namespace scissorhands
