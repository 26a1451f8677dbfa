// The arithmetic that a subject declares. The default is `strict`: float32 throughout.
#pragma once

#include <optional>
#include <string_view>

#include "reference/base/types.hpp"

namespace scissorhands {

struct Profile {
  bool p16 = false;                ///< probabilities are rounded to 16 bits before P·V
  bool q16 = false;                ///< q·scale is rounded to 16 bits
  bool dequant16 = false;          ///< 4-bit values are widened only to 16 bits
  double unit_roundoff = 0x1p-24;  ///< u; twice this for adds that truncate
  double exp_error = 0;            ///< the relative error of exp beyond 2 ulp
  std::optional<Index> depth;      ///< the most additions that a term of a sum over tokens meets
  std::optional<Index> rescales;   ///< R

  /// A comma-separated list of strict, p16, q16, dequant16, truncate, exp=X, depth=N and
  /// rescales=N. `what` names its source in errors.
  static Profile parse(std::string_view text, std::string_view what);
};

}  // namespace scissorhands
