#include "oracle/judge/bounds/attention_bound.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/judge/bounds/rounding.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

using Eigen::ArrayXd;

constexpr double kDomain = 0x1p126;  // below this, no float32 sum overflows
constexpr double kLargestExponent = 300;

/// The constants of one step, under the names that docs/judging.md gives them.
struct Constants {
  double u;         // the unit roundoff
  double n;         // the tokens that the query sees
  double depth;     // the most additions that one term of a sum over tokens meets
  double rescales;  // R: how often a running sum can be scaled to a new maximum
  double us;        // the relative rounding error of the 16-bit type
  double eta;       // its absolute rounding error, from underflow
  bool dequant16;

  Constants(const Arithmetic& arithmetic, Index held)
      : u(arithmetic.profile.unit_roundoff),
        n(static_cast<double>(held)),
        depth(static_cast<double>(std::min(held, arithmetic.profile.depth.value_or(held)))),
        rescales(static_cast<double>(std::min(held, arithmetic.profile.rescales.value_or(held)))),
        us(arithmetic.input_type == FloatType::kBF16 ? 0x1p-8 : 0x1p-11),
        eta(arithmetic.input_type == FloatType::kBF16 ? kTiny : 0x1p-25),
        dequant16(arithmetic.profile.dequant16 && arithmetic.quantised) {}
};

double log_sum_exp(const ArrayXd& x) {
  const double peak = x.maxCoeff();
  return peak + std::log((x - peak).exp().sum());
}

void check_domain(const AttentionSpec& spec, const RowVector& q, const HeldTokens& held,
                  const ArrayXd& products, const Arithmetic& arithmetic, const Constants& c) {
  const auto require = [](bool condition, const char* what) {
    if (!condition) throw Unsupported(std::string("outside the bound's domain: ") + what);
  };
  require(q.allFinite(), "a query is NaN or infinite");
  const double scale = std::abs(spec.scale);
  const double scaled_query = scale * q.cwiseAbs().maxCoeff();
  require(scale == 0 || (kTiny <= scale && scale < kDomain),
          "the scale is not 0 or between 2^-126 and 2^126");
  // A subject may apply the scale before the sum or after it.
  require(scaled_query < kDomain, "q·scale reaches 2^126");
  require((std::max(1.0, scale) * products < kDomain).all(),
          "Σ|q·k| reaches 2^126, with the scale or without");
  require(c.n * held.value_magnitudes.maxCoeff() < kDomain, "n·max|v| reaches 2^126");
  require((2 * c.depth + 5 * c.rescales + 8) * c.u < 0.5 && c.n * c.eta < 0.25,
          "too many tokens for float32; declare depth and rescales");
  const double largest = largest_finite(
      arithmetic.input_type == FloatType::kBF16 ? FloatType::kBF16 : FloatType::kF16);
  require(!arithmetic.profile.q16 || scaled_query <= largest, "q·scale does not fit 16 bits");
  require(!c.dequant16 || std::max(held.keys.rows.cwiseAbs().maxCoeff(),
                                   held.values.cwiseAbs().maxCoeff()) <= largest,
          "a 4-bit value does not fit 16 bits");
}

/// Σ weights_i·|v_i − o|, for each element.
RowVector weighted_distance(const ArrayXd& weights, const MatrixView& values,
                            const RowVector& output) {
  RowVector sum = RowVector::Zero(output.size());
  for (Index i = 0; i < values.rows(); ++i) sum += weights[i] * (values.row(i) - output).cwiseAbs();
  return sum;
}

/// What rounding the probabilities to 16 bits adds, whether or not their sum is rounded alike.
RowVector p16_error(const AttentionBound& bound, const HeldTokens& held, const RowVector& mass,
                    const Constants& c) {
  const RowVector spread = weighted_distance(bound.highest, held.values, bound.output);
  const Eigen::VectorXd underflow = bound.highest.min(c.eta);
  return (c.us * mass.cwiseMax(spread) + underflow.transpose() * held.value_magnitudes +
          underflow.sum() * bound.output.cwiseAbs()) /
         (1 - c.us - c.n * c.eta);
}

}  // namespace

AttentionBound bound_attention(const AttentionSpec& spec, const RowVector& q, Index position,
                               const HeldTokens& held, const Arithmetic& arithmetic) {
  const Profile& profile = arithmetic.profile;
  const Constants c(arithmetic, held.keys.rows.rows());
  const ArrayXd logits = logits_of(spec, q, position, held.keys);  // s
  const ArrayXd products = held.key_magnitudes * q.cwiseAbs().transpose();
  const ArrayXd magnitudes = std::abs(spec.scale) * products;  // A
  check_domain(spec, q, held, products, arithmetic, c);
  const double peak = logits.maxCoeff();  // M
  const ArrayXd gaps = peak - logits;

  const double lambda =
      c.u * (4 * std::abs(peak) + 20 * std::log(c.n) + 16) + 2 * profile.exp_error;
  const double narrowings = (profile.q16 ? 1 : 0) + (c.dequant16 ? 1 : 0);
  ArrayXd epsilon =
      (gamma(static_cast<double>(q.size()) + 8, c.u) + narrowings * c.us) * magnitudes +
      c.u * (5 * gaps + 4 * c.rescales) + lambda + (c.rescales + 1) * profile.exp_error;
  if (profile.q16) epsilon += c.eta * held.key_magnitudes.rowwise().sum().array();

  // a·e^(±ε)/Z∓, through logarithms because ε can be large.
  const ArrayXd raised =
      (epsilon - gaps - log_sum_exp(-epsilon - gaps)).min(kLargestExponent).exp();
  const ArrayXd lowered = (-epsilon - gaps - log_sum_exp(epsilon - gaps)).exp();
  const double g =
      gamma(c.depth + c.rescales + static_cast<double>(arithmetic.group) + 8, c.u) + lambda;
  const Eigen::VectorXd weights = (-gaps).exp();

  AttentionBound bound{.output = weights.transpose() * held.values / weights.sum(),
                       .lowest = lowered * (1 - g) - kTiny,
                       .highest = raised.min(1.0) * (1 + g) + kTiny};
  const ArrayXd shifts = raised * (1 - (-epsilon).exp());
  bound.error = weighted_distance(shifts, held.values, bound.output);
  if (shifts.sum() > 1) {  // whatever the logits, the output is a mean of the values
    bound.error = bound.error.cwiseMin(
        (held.values.rowwise() - bound.output).cwiseAbs().colwise().maxCoeff());
  }
  const RowVector mass = bound.highest.matrix().transpose() * held.value_magnitudes;  // S
  bound.error +=
      (gamma(2 * c.depth + 5 * c.rescales + 8, c.u) + lambda + (c.dequant16 ? c.us : 0)) * mass;
  bound.error +=
      Eigen::VectorXd::Constant(weights.size(), kTiny).transpose() * held.value_magnitudes;
  bound.error.array() += kTiny * 2 * c.n;
  if (profile.p16) bound.error += p16_error(bound, held, mass, c);
  return bound;
}

}  // namespace scissorhands
