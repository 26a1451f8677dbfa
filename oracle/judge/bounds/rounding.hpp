// What every bound shares: the constants of float32, and the test of one element against its bound.
#pragma once

#include "oracle/contract/outcome.hpp"
#include "reference/base/float_type.hpp"

namespace scissorhands {

/// The most that an underflow, or a flush to zero, loses in float32.
inline constexpr double kTiny = 0x1p-126;

/// γ: the relative error of `count` roundings in a row, each of at most `unit_roundoff`. Throws
/// Unsupported if they are too many for that to say anything.
double gamma(double count, double unit_roundoff);

/// RN(o − E) ≤ y ≤ RN(o + E), where RN rounds to `type`. False for NaN.
bool is_within(double y, double output, double error, FloatType type);

/// The same test, with a failure that explains itself. `what` names the number.
std::optional<Failure> judge_number(std::string_view what, double y, double exact, double error,
                                    FloatType type);
std::optional<Failure> judge_element(Index element, double y, double exact, double error,
                                     FloatType type);

/// The share of E that an accepted y takes, beyond its own rounding.
double allowance_used(double y, double output, double error, FloatType type);

}  // namespace scissorhands
