#include "reference/base/byte_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace scissorhands {
namespace {

struct Fp8 {
  int fraction_bits;
  double smallest_normal;
  double largest;

  /// A code times this is the float32 that has the same exponent and fraction fields.
  double to_float() const { return 0x1p-126 / smallest_normal; }
};

const Fp8& fields_of(ByteFormat format) {
  static constexpr std::array<Fp8, 2> kFields{{{3, 0x1p-6, 448}, {2, 0x1p-14, 57344}}};
  return kFields[static_cast<std::size_t>(format)];
}

}  // namespace

std::string_view name(ByteFormat format) {
  return kByteFormatNames[static_cast<std::size_t>(format)];
}

double largest_code(ByteFormat format) {
  return format == ByteFormat::kInt8 ? 127 : fields_of(format).largest;
}

double ulp(double x, ByteFormat format) {
  if (format == ByteFormat::kInt8) return 1;
  const Fp8& fp8 = fields_of(format);
  const auto power_of_two =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & 0x7FF0'0000'0000'0000);
  return std::max(power_of_two, fp8.smallest_normal) / (1 << fp8.fraction_bits);
}

double round_to(double x, ByteFormat format) {
  const double spacing = ulp(x, format);
  const double least = format == ByteFormat::kInt8 ? -128 : -largest_code(format);
  return std::clamp(std::nearbyint(x / spacing) * spacing, least, largest_code(format));
}

double decode(char byte, ByteFormat format) {
  if (format == ByteFormat::kInt8) return static_cast<std::int8_t>(byte);
  const Fp8& fp8 = fields_of(format);
  const std::uint32_t magnitude = static_cast<std::uint8_t>(byte) & 0x7FU;
  double value = std::bit_cast<float>(magnitude << (23 - fp8.fraction_bits)) / fp8.to_float();
  if (value > fp8.largest) {
    const bool is_infinite = format == ByteFormat::kE5M2 && magnitude == 0x7C;
    value = is_infinite ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  return static_cast<std::int8_t>(byte) < 0 ? -value : value;
}

std::string encode_all(std::span<const double> codes, ByteFormat format) {
  std::string bytes(codes.size(), '\0');
  std::ranges::transform(codes, bytes.begin(), [format](double code) {
    if (format == ByteFormat::kInt8) return static_cast<char>(static_cast<std::int8_t>(code));
    const Fp8& fp8 = fields_of(format);
    const auto bits =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::abs(code) * fp8.to_float()));
    return static_cast<char>((std::signbit(code) ? 0x80 : 0) | bits >> (23 - fp8.fraction_bits));
  });
  return bytes;
}

}  // namespace scissorhands
