// Padding that comes with no mask would be scored as if it were text.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

struct Padding {
  std::size_t row = 0;  ///< the first that has it
  Token id = 0;
};

/// Rows of one length were most likely padded if a run of one id begins or ends them. Text has such
/// runs too, as in "1000", so a run must be long, or the same id must end many of the rows.
std::optional<Padding> likely_padding(std::span<const std::vector<Token>> rows);

}  // namespace scissorhands
