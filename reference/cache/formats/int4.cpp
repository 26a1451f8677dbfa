// Four-bit codes, with an fp16 minimum and scale for each group of 64 elements. An element reads
// back as min + code·scale.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/cache/formats/codecs.hpp"

namespace scissorhands {
namespace {

constexpr Index kGroupSize = 64;
constexpr double kLargestCode = 15;
constexpr double kSmallestScale = 0x1p-24;

Index groups_in(Index head_dim) { return ceil_div(head_dim, kGroupSize); }

/// The last group of a row may be shorter.
template <class Number>
std::span<Number> group_of(std::span<Number> row, Index group) {
  const Index first = group * kGroupSize;
  return row.subspan(first, std::min(kGroupSize, std::ssize(row) - first));
}

double stored_scale(double exact) {
  return std::max(round_to(exact, FloatType::kF16), kSmallestScale);
}

double unrounded_code(double x, double min, double scale) {
  return std::clamp((x - min) / scale, 0.0, kLargestCode);
}

// The places of the side tensors in a SideRow.
enum Side { kCodes, kScales, kMinima };
constexpr std::array<SideTensor, 3> kSideTensors{
    {{"code", std::nullopt, [](Index head_dim) { return head_dim; }},
     {"scale", FloatType::kF16, groups_in},
     {"min", FloatType::kF16, groups_in}}};

/// The minimum is exact. The scale and each code may be off by a relative `slack`, which covers a
/// subtraction and a division.
std::optional<StorageFault> verify_group(std::span<const double> row, const SideRow& side,
                                         Index group, double slack) {
  const Index first = group * kGroupSize;
  const auto [smallest, largest] = std::ranges::minmax(group_of(row, group));
  const double min = round_to(smallest, FloatType::kF16);
  if (side[kMinima][group] != min) {
    return StorageFault{fmt::format("group {} has min {}, and its smallest element rounds to {}",
                                    group, side[kMinima][group], min),
                        first, min, side[kMinima][group]};
  }
  const double exact = (largest - min) / kLargestCode;
  const double scale = side[kScales][group];
  if (!(stored_scale(exact * (1 - slack)) <= scale && scale <= stored_scale(exact * (1 + slack)))) {
    return StorageFault{fmt::format("group {} has scale {}, and its range gives {}", group, scale,
                                    stored_scale(exact)),
                        first, stored_scale(exact), scale};
  }
  for (Index i = first; i < first + std::ssize(group_of(row, group)); ++i) {
    const double ideal = unrounded_code(row[i], min, scale);
    const double code = side[kCodes][i];
    if (code > kLargestCode ||
        std::abs(code - ideal) > 0.5 + slack * (std::abs(row[i]) + std::abs(min)) / scale) {
      return StorageFault{
          fmt::format("element {} has code {}, and (x - min)/scale is {:.4f}", i, code, ideal), i,
          std::nearbyint(ideal), code};
    }
  }
  return std::nullopt;
}

class Int4Codec final : public Codec {
 public:
  std::string_view name() const override { return "int4"; }
  std::optional<FloatType> float_type() const override { return std::nullopt; }
  FloatType range() const override { return FloatType::kF16; }
  Index row_bytes(Index head_dim) const override {
    return ceil_div(head_dim, 2) + groups_in(head_dim) * 2 * byte_size(FloatType::kF16);
  }

  void store(std::span<double> row) const override {
    for (Index group = 0; group < groups_in(std::ssize(row)); ++group) {
      const auto [smallest, largest] = std::ranges::minmax(group_of(row, group));
      const double min = round_to(smallest, FloatType::kF16);
      const double scale = stored_scale((largest - min) / kLargestCode);
      for (double& x : group_of(row, group)) {
        x = min + std::nearbyint(unrounded_code(x, min, scale)) * scale;
      }
    }
  }

  std::span<const SideTensor> side_tensors() const override { return kSideTensors; }

  std::optional<std::string> misfit(std::span<const double> row,
                                    std::string_view /*noun*/) const override {
    const double largest = largest_finite(range());
    if (std::ranges::all_of(row, [&](double x) { return std::abs(x) <= largest; }))
      return std::nullopt;
    return "an int4 input is beyond the range of fp16";
  }

  std::optional<StorageFault> verify(std::span<const double> row, const SideRow& side,
                                     double unit_roundoff) const override {
    for (Index group = 0; group < groups_in(std::ssize(row)); ++group) {
      if (auto fault = verify_group(row, side, group, 4 * unit_roundoff)) return fault;
    }
    return std::nullopt;
  }

  void read_back(std::span<double> row, const SideRow& side,
                 std::span<double> magnitudes) const override {
    for (Index i = 0; i < std::ssize(row); ++i) {
      const double min = side[kMinima][i / kGroupSize];
      const double offset = side[kCodes][i] * side[kScales][i / kGroupSize];
      row[i] = min + offset;
      magnitudes[i] = std::abs(min) + offset;
    }
  }
};

}  // namespace

std::unique_ptr<Codec> int4_codec() { return std::make_unique<Int4Codec>(); }

}  // namespace scissorhands
