// The base of the formats in which the row alone decides what is stored.
#pragma once

#include <algorithm>
#include <cmath>

#include "reference/cache/format.hpp"

namespace scissorhands {

/// Storing has one right result, so a subject has nothing to show, and nothing to get wrong in it.
class DeterminedCodec : public Codec {
 public:
  std::span<const SideTensor> side_tensors() const final { return {}; }
  std::optional<StorageFault> verify(std::span<const double> /*row*/, const SideRow& /*side*/,
                                     double /*unit_roundoff*/) const final {
    return std::nullopt;
  }

  void read_back(std::span<double> row, const SideRow& /*side*/,
                 std::span<double> magnitudes) const final {
    store(row);
    std::ranges::transform(row, magnitudes.begin(), [](double x) { return std::abs(x); });
  }

  std::optional<std::string> misfit(std::span<const double> row,
                                    std::string_view noun) const final {
    const double largest = largest_finite(range());
    const auto fits = [&](double x) {
      return std::abs(x) <= largest || std::isfinite(round_to(x, range()));
    };
    if (std::ranges::all_of(row, fits)) return std::nullopt;
    return "a " + std::string(noun) + " is NaN or does not fit " + std::string(name());
  }
};

}  // namespace scissorhands
