// Eight-bit codes, with one float32 scale for each row. An element reads back as code·scale.
#include <algorithm>
#include <cmath>

#include "reference/cache/formats/codecs.hpp"
#include "reference/cache/formats/determined.hpp"

namespace scissorhands {
namespace {

class EightBitCodec final : public DeterminedCodec {
 public:
  explicit EightBitCodec(ByteFormat codes) : codes_(codes) {}

  std::string_view name() const override { return scissorhands::name(codes_); }
  std::optional<FloatType> float_type() const override { return std::nullopt; }
  FloatType range() const override { return FloatType::kF32; }
  Index row_bytes(Index head_dim) const override { return head_dim + byte_size(FloatType::kF32); }

  void store(std::span<double> row) const override {
    constexpr double kLeastScale = 0x1p-126;
    double peak = 0;
    for (const double x : row) peak = std::max(peak, std::abs(x));
    const double scale =
        std::max(round_to(peak / largest_code(codes_), FloatType::kF32), kLeastScale);
    for (double& x : row) x = round_to(x / scale, codes_) * scale;
  }

 private:
  ByteFormat codes_;
};

}  // namespace

std::unique_ptr<Codec> eight_bit_codec(ByteFormat codes) {
  return std::make_unique<EightBitCodec>(codes);
}

}  // namespace scissorhands
