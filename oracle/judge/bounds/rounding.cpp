#include "oracle/judge/bounds/rounding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

std::string describe_allowed(double exact, double error, FloatType type) {
  const double least = round_to(exact - error, type);
  const double most = round_to(exact + error, type);
  return least == most ? fmt::format("{} may hold only {:.9g}", name(type), least)
                       : fmt::format("{} may hold {:.9g} to {:.9g}", name(type), least, most);
}

}  // namespace

double gamma(double count, double unit_roundoff) {
  const double total = count * unit_roundoff;
  if (total >= 0.5) throw Unsupported("outside the bound's domain: a sum is too long for float32");
  return total / (1 - total);
}

bool is_within(double y, double output, double error, FloatType type) {
  return round_to(output - error, type) <= y && y <= round_to(output + error, type);
}

std::optional<Failure> judge_number(std::string_view what, double y, double exact, double error,
                                    FloatType type) {
  if (is_within(y, exact, error, type)) return std::nullopt;
  return Failure{.kind = Failure::Kind::kOutput,
                 .message = fmt::format("{} is {:.9g}{}; expected {:.9g}, and {}", what, y,
                                        std::isnan(y) ? " (or was never written)" : "", exact,
                                        describe_allowed(exact, error, type)),
                 .expected = exact,
                 .actual = y};
}

std::optional<Failure> judge_element(Index element, double y, double exact, double error,
                                     FloatType type) {
  if (is_within(y, exact, error, type)) return std::nullopt;
  std::optional<Failure> failure =
      judge_number(fmt::format("element {}", element), y, exact, error, type);
  failure->element = element;
  return failure;
}

double allowance_used(double y, double output, double error, FloatType type) {
  const double finite = std::clamp(y, -largest_finite(type), largest_finite(type));
  const double distance =
      std::abs(finite - std::clamp(output, -largest_finite(type), largest_finite(type)));
  return std::max(0.0, distance - ulp(finite, type) / 2) / error;
}

}  // namespace scissorhands
