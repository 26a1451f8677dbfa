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

[[gnu::always_inline]] inline double rounded(double x, FloatType type) {
  if (type == FloatType::kF64 || !std::isfinite(x)) return x;
  const double spacing = spacing_at(x, type);
  const double nearest = std::nearbyint(x / spacing) * spacing;
  return std::abs(nearest) > format_of(type).largest
             ? std::copysign(std::numeric_limits<double>::infinity(), x)
             : nearest;
}

template <class T>
T read_as(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// The bits of a value that f16 holds exactly.
inline std::uint64_t f16_bits(double x) {
  if (std::isnan(x)) return 0x7E00;
  const auto shifted = std::bit_cast<std::uint32_t>(static_cast<float>(std::abs(x) * 0x1p-112));
  return (std::signbit(x) ? 0x8000 : 0) | (std::isinf(x) ? 0x7C00 : shifted >> 13);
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
    for (double& x : values) x = rounded(x, constant());
  });
}

std::string encode_all(std::span<const double> values, FloatType type) {
  std::string bytes(values.size() * byte_size(type), '\0');
  with_constant(type, [&, out = bytes.data()](auto constant) {
    constexpr Index kSize = format_of(constant()).bytes;
    for (Index i = 0; i < std::ssize(values); ++i) {
      const std::uint64_t bits = bits_of(rounded(values[i], constant()), constant());
      std::memcpy(out + i * kSize, &bits, kSize);
    }
  });
  return bytes;
}

}  // namespace scissorhands
