#include "reference/cache/format.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/cache/formats/codecs.hpp"

namespace scissorhands {
namespace {

/// In the order of KvFormat.
const auto& codecs() {
  static const std::array all{float_codec(FloatType::kF64),
                              float_codec(FloatType::kF32),
                              float_codec(FloatType::kF16),
                              float_codec(FloatType::kBF16),
                              int4_codec(),
                              eight_bit_codec(ByteFormat::kE4M3),
                              eight_bit_codec(ByteFormat::kE5M2),
                              eight_bit_codec(ByteFormat::kInt8)};
  return all;
}

bool all_finite(std::span<const double> row) {
  return std::ranges::all_of(row, [](double x) { return std::isfinite(x); });
}

}  // namespace

const Codec& codec_of(KvFormat format) { return *codecs()[static_cast<std::size_t>(format)]; }

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const auto& codec : codecs()) names.push_back(codec->name());
  return names;
}

KvFormat kv_format_of(FloatType type) {
  const auto keeps_it = [&](const auto& codec) { return codec->float_type() == type; };
  return static_cast<KvFormat>(std::ranges::find_if(codecs(), keeps_it) - codecs().begin());
}

bool store(std::span<double> row, KvFormat format) {
  if (!all_finite(row)) return false;
  codec_of(format).store(row);
  return all_finite(row);
}

}  // namespace scissorhands
