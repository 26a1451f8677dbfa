// The 8-bit formats, against a search through all of their codes.
#include <algorithm>

#include "proptests/support/support.hpp"
#include "reference/base/byte_format.hpp"
#include "reference/base/random.hpp"
#include "reference/cache/footprint.hpp"

namespace scissorhands {
namespace {

struct EightBits {
  KvFormat format;
  ByteFormat codes;
  double largest;
};
constexpr std::array<EightBits, 3> kEightBits{{{KvFormat::kE4M3, ByteFormat::kE4M3, 448},
                                               {KvFormat::kE5M2, ByteFormat::kE5M2, 57344},
                                               {KvFormat::kInt8, ByteFormat::kInt8, 127}}};

double nearest_code(double x, ByteFormat codes) {
  double nearest = 0;
  for (int byte = 0; byte < 256; ++byte) {
    const double code = decode(static_cast<char>(byte), codes);
    if (std::abs(code - x) < std::abs(nearest - x)) nearest = code;
  }
  return nearest;
}

TEST(EightBits, EachElementIsTheNearestCodeTimesItsRowsScale) {
  Random random{1};
  for (const auto& [format, codes, largest] : kEightBits) {
    EXPECT_EQ(name(format), name(codes));
    for (int trial = 0; trial < 50; ++trial) {
      std::vector<double> row(1 + random.below(70));
      for (double& x : row) x = random.normal() * std::exp(4 * random.normal());
      const auto [least, most] = std::ranges::minmax(row);
      const double scale = static_cast<float>(std::max(-least, most) / largest);
      std::vector<double> stored = row;
      ASSERT_TRUE(store(stored, format));
      for (std::size_t i = 0; i < row.size(); ++i)
        EXPECT_EQ(stored[i], nearest_code(row[i] / scale, codes) * scale) << name(format);
    }
  }
}

TEST(EightBits, ZerosStayAndAScaleBeyondFloat32DoesNotFit) {
  for (const EightBits& bits : kEightBits) {
    std::vector<double> zeros(3);
    EXPECT_TRUE(store(zeros, bits.format));
    EXPECT_EQ(zeros, std::vector<double>(3));
    std::vector<double> huge{1, 1e60};
    EXPECT_FALSE(store(huge, bits.format));
  }
}

TEST(EightBits, ARowTakesAByteAnElementAndItsScaleBesideAFullCacheOfF16) {
  for (const EightBits& bits : kEightBits) {
    const CacheRequest request{.policy = "full", .kv = bits.format};
    EXPECT_EQ(cache_bytes(request, {.layers = 1, .heads = {1, 1, 64}}, 10), 10 * 2 * (64 + 4));
    EXPECT_EQ(full_cache_bytes(request, {.layers = 1, .heads = {1, 1, 64}}, 10), 10 * 2 * 128);
  }
}

}  // namespace
}  // namespace scissorhands
