// The scores of K-norm and KeyDiff, which depend on the keys alone.
#include <algorithm>
#include <cmath>

#include "oracle/judge/bounds/rounding.hpp"
#include "oracle/judge/choices/prompt_scores.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

constexpr double kLeastNorm = 1e-8;

/// Of `in_float32` operations in a row, whose results are stored `stored` times under scores16.
Rounding rounding_of_steps(const Arithmetic& arithmetic, double in_float32, double stored) {
  Rounding all;
  all.then({arithmetic.profile.unit_roundoff(), kTiny}, in_float32);
  all.then(rounding_of_scores(arithmetic, stored));
  return all;
}

/// Of a dot product of `dim` terms and `further` operations on it. The absolute part is for each
/// term, whose own product and addition may underflow.
Rounding rounding_of_dot(const Arithmetic& arithmetic, double dim, double further, double stored) {
  Rounding all{rounding_of_steps(arithmetic, dim - 1, 0).relative};
  all.then(rounding_of_steps(arithmetic, further + 2, stored));
  all.then(rounding_of_wide_products(arithmetic, dim));
  all.absolute *= 1 + all.relative;
  return all;
}

/// Only these elements of each key can underflow in a product.
Eigen::ArrayXd nonzero_elements(const MatrixView& keys) {
  return (keys.array() != 0).rowwise().count().cast<double>();
}

Intervals norms_of(const MatrixView& keys, const Arithmetic& arithmetic) {
  const Eigen::ArrayXd squares = keys.rowwise().squaredNorm();
  if (!(squares < 0x1p126).all())
    throw Unsupported("outside the bound's domain: a key's squared norm reaches 2^126");
  // Only the norm must fit. A subject whose squares overflow on the way to it is wrong.
  const double longest = largest_finite(arithmetic.narrow_type()) / 2;
  if (arithmetic.profile.scores16 && std::sqrt(squares.maxCoeff()) > longest)
    throw Unsupported("outside the bound's domain: twice a key's norm does not fit 16 bits");
  const bool has_narrow_products = arithmetic.profile.products16 || arithmetic.profile.logits16;
  if (has_narrow_products && squares.maxCoeff() > longest)
    throw Unsupported(
        "outside the bound's domain: twice a key's squared norm does not fit 16 bits");
  // The squares are stored, and so is their sum. Each square and each addition may underflow.
  const auto dim = static_cast<double>(keys.cols());
  const Rounding summing = rounding_of_dot(arithmetic, dim, 0, 2);
  const Eigen::ArrayXd error =
      summing.relative * squares + summing.absolute * nonzero_elements(keys);
  // A root may be the reciprocal of a reciprocal root, each of them good to 2 ulp.
  const Rounding root{rounding_of_steps(arithmetic, 8, 1).relative};
  return {root.least<Eigen::ArrayXd>((squares - error).max(0.0).sqrt()),
          root.most<Eigen::ArrayXd>((squares + error).sqrt())};
}

}  // namespace

Intervals knorm_scores(const MatrixView& keys, const Arithmetic& arithmetic) {
  const Intervals norms = norms_of(keys, arithmetic);
  return {-norms.high, -norms.low};
}

Intervals keydiff_scores(const MatrixView& keys, const Arithmetic& arithmetic) {
  const Intervals computed = norms_of(keys, arithmetic);
  const Eigen::ArrayXd norms = keys.rowwise().norm().array().max(kLeastNorm);
  const Eigen::ArrayXd elements = nonzero_elements(keys);
  // r: the relative error of an element of a unit key. A key of zeros stays exact.
  const Rounding division = rounding_of_steps(arithmetic, 4, 2);
  const Eigen::ArrayXd r =
      (elements > 0)
          .select((norms / computed.low.max(kLeastNorm) * (1 + division.relative) - 1)
                      .max(1 - norms / computed.high.max(kLeastNorm) * (1 - division.relative)),
                  0.0);
  if (!(r < 0.5).all())
    throw Unsupported("outside the bound's domain: a key is so short that its squares underflow");
  const Matrix units = norms.inverse().matrix().asDiagonal() * keys;
  const Matrix sizes = units.cwiseAbs();

  // Δ: the error of each element of c, the mean of the unit keys.
  const auto n = static_cast<double>(keys.rows());
  const double depth =
      std::min(n, static_cast<double>(arithmetic.profile.depth.value_or(keys.rows())));
  const RowVector centre = units.colwise().mean();
  // The mean may be a product with ones, whose other operand tf32 cuts.
  const double cut = arithmetic.profile.tf32 ? 0x1p-10 : 0;
  const double summing = (1 + rounding_of_steps(arithmetic, depth + 2, 0).relative) * (1 + cut) - 1;
  const Rounding storing = rounding_of_steps(arithmetic, 2, 2);
  RowVector delta = ((1 + r) * (1 + summing) - 1).matrix().transpose() * sizes / n;
  delta += storing.relative * (centre.cwiseAbs() + delta);
  delta.array() += (1 + summing) * (1 + storing.relative) * (division.absolute + storing.absolute);

  // The cosine: c is made unit length, and the products and their sum may be stored. A subject
  // that divides by the key's norm only at the end magnifies what underflowed before.
  const RowVector reach = centre.cwiseAbs() + delta;
  const auto dim = static_cast<double>(keys.cols());
  const Rounding cosine = rounding_of_dot(arithmetic, dim, 12, 5);
  const Eigen::ArrayXd error =
      (sizes * delta.transpose()).array() +
      ((1 + r) * (1 + cosine.relative) - 1) * (sizes * reach.transpose()).array() +
      cosine.absolute * elements * std::max(1.0, reach.norm()) / norms.min(1.0);
  const Eigen::ArrayXd score = -(units * centre.transpose()).array();
  const double length = std::max(centre.norm(), kLeastNorm);
  return {(score - error) / length, (score + error) / length};
}

}  // namespace scissorhands
