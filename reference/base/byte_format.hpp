// The 8-bit codes of a quantised cache. A stored value is its code times a scale.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "reference/base/types.hpp"

namespace scissorhands {

/// E4M3 is the form that has no infinity, PyTorch's float8_e4m3fn.
enum class ByteFormat { kE4M3, kE5M2, kInt8 };
inline constexpr std::array<std::string_view, 3> kByteFormatNames{"fp8_e4m3", "fp8_e5m2", "int8"};

std::string_view name(ByteFormat format);
double largest_code(ByteFormat format);
/// The distance from |x| to the next larger magnitude that `format` holds.
double ulp(double x, ByteFormat format);
/// The nearest code to a finite number, ties to even. It saturates.
double round_to(double x, ByteFormat format);

double decode(char byte, ByteFormat format);
/// Each value must be a finite code already.
std::string encode_all(std::span<const double> codes, ByteFormat format);

}  // namespace scissorhands
