#include "oracle/judge/stored_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/base/errors.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {

std::optional<Failure> StoredRows::append(std::span<const double> row, const SideRow& side,
                                          double unit_roundoff) {
  require_fit(row);
  if (const auto fault = codec_->verify(row, side, unit_roundoff)) {
    return Failure{.kind = Failure::Kind::kQuantisation,
                   .message = fmt::format("the {}'s {}", noun_, fault->message),
                   .element = fault->element,
                   .expected = fault->expected,
                   .actual = fault->actual};
  }
  values_.insert(values_.end(), row.begin(), row.end());
  magnitudes_.resize(values_.size());
  codec_->read_back(std::span(values_).last(row.size()), side,
                    std::span(magnitudes_).last(row.size()));
  return std::nullopt;
}

/// A float format takes what rounds into its range. A quantiser works on the number itself.
void StoredRows::require_fit(std::span<const double> row) const {
  const FloatType range = codec_->range();
  const bool rounds = codec_->float_type().has_value();
  const double largest = largest_finite(range);
  const auto fits = [&](double x) {
    return std::abs(x) <= largest || (rounds && std::isfinite(round_to(x, range)));
  };
  if (std::ranges::all_of(row, fits)) return;
  throw Unsupported("outside the bound's domain: " +
                    (rounds
                         ? fmt::format("a {} is NaN or does not fit {}", noun_, codec_->name())
                         : fmt::format("an {} input is beyond the range of fp16", codec_->name())));
}

void StoredRows::erase(std::span<const Index> slots) {
  erase_rows(values_, slots, head_dim_);
  erase_rows(magnitudes_, slots, head_dim_);
}

}  // namespace scissorhands
