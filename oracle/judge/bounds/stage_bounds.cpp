#include "oracle/judge/bounds/stage_bounds.hpp"

#include <algorithm>
#include <numeric>

#include "oracle/judge/bounds/rounding.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parallel.hpp"
#include "reference/transformer/layers.hpp"
#include "reference/transformer/rotation.hpp"

namespace scissorhands {
namespace {

constexpr double kU = 0x1p-24;
constexpr Index kRowsPerSlice = 192;

/// The relative error of a sum of `count` terms.
double sum_error(Index count, double u = kU) { return gamma(static_cast<double>(count), u); }

RowVector rounded_row(const StoredMatrix& matrix, Index row, FloatType type) {
  RowVector values = widen_row(matrix, row);
  if (type == matrix.type || (type == FloatType::kF32 && matrix.type != FloatType::kF64)) {
    return values;
  }
  return values.unaryExpr([&](double x) { return round_to(x, type); });
}

RowVector vector_or(const StoredMatrix& vector, Index size, double otherwise, FloatType type) {
  return vector ? rounded_row(vector, 0, type) : RowVector::Constant(size, otherwise);
}

Matrix times_transposed(const Matrix& x, const Matrix& w) {
  const auto* bytes = reinterpret_cast<const char*>(w.data());
  return linear(x, {.weight = {bytes, FloatType::kF64, w.rows(), w.cols(), w.cols(), 1}});
}

}  // namespace

Matrix look_up(const StoredMatrix& table, std::span<const Index> rows, FloatType type) {
  Matrix values(std::ssize(rows), table.columns);
  for (Index i = 0; i < values.rows(); ++i) values.row(i) = rounded_row(table, rows[i], type);
  return values;
}

StageBound bound_sum(const Matrix& x, const Matrix& y) {
  return {x + y, kU * (x + y).array().abs() + kTiny};
}

StageBound bound_product(const Matrix& x, const LinearWeights& weights,
                         const ModelArithmetic& arithmetic) {
  const Index outputs = weights.weight.rows;
  const Matrix magnitudes = x.cwiseAbs();
  StageBound bound{Matrix(x.rows(), outputs), Matrix(x.rows(), outputs)};
  parallel_for(ceil_div(outputs, kRowsPerSlice), [&](Index slice) {
    const Index first = slice * kRowsPerSlice;
    const auto rows = consecutive(first, std::min(kRowsPerSlice, outputs - first));
    Matrix w = look_up(weights.weight, rows, arithmetic.matrix_type);
    bound.value.middleCols(first, w.rows()) = times_transposed(x, w);
    w = w.cwiseAbs();
    bound.error.middleCols(first, w.rows()) = times_transposed(magnitudes, w);
  });
  const RowVector bias = vector_or(weights.bias, outputs, 0, arithmetic.vector_type);
  bound.value.rowwise() += bias;
  bound.error.rowwise() += bias.cwiseAbs();
  bound.error.array() *= sum_error(x.cols() + 1, arithmetic.products_truncate ? 2 * kU : kU);
  bound.error.array() += static_cast<double>(2 * x.cols() + 1) * kTiny;
  return bound;
}

StageBound bound_norm(const Matrix& x, const NormWeights& weights, const ModelConfig& config,
                      const ModelArithmetic& arithmetic) {
  const bool centres = config.norm == NormKind::kLayer;
  const RowVector gain = vector_or(weights.gain, x.cols(), 1, arithmetic.vector_type);
  const RowVector bias = vector_or(weights.bias, x.cols(), 0, arithmetic.vector_type);
  const Matrix unit = normalise(x, {}, config.norm, config.norm_epsilon);
  const double g = sum_error(x.cols() + 8);
  StageBound bound{(unit.array().rowwise() * gain.array()).rowwise() + bias.array(), x};
  for (Index row = 0; row < x.rows(); ++row) {
    const auto values = x.row(row).array();
    const double mean = centres ? values.mean() : 0;
    const double spread = (values - mean).square().mean() + config.norm_epsilon;
    const double doubt = ((centres ? 3 : 1) * g * values.square().mean() + kTiny) / spread + 2 * kU;
    if (!(doubt < 0.5)) throw Unsupported("outside the bound's domain: a norm is ill-conditioned");
    const double relative = 1 / std::sqrt(1 - doubt) - 1 + 4 * kU;
    const double mean_error = centres ? g * values.abs().mean() : 0;
    const auto centring = mean_error + 4 * kU * (values.abs() + std::abs(mean));
    bound.error.row(row) = gain.array().abs() * (relative * unit.row(row).array().abs() +
                                                 (1 + relative) * centring / std::sqrt(spread)) +
                           2 * kU * bias.array().abs() + kTiny;
  }
  return bound;
}

StageBound bound_rotation(const Matrix& x, const ModelConfig& config, Index first_position) {
  const Index half = config.heads.head_dim / 2;
  StageBound bound{x, x};
  Rotation(*config.rope, 2 * half, consecutive(first_position, x.rows())).apply(bound.value);
  // The second term is for the angle, which is itself rounded in float64.
  const double share = 4 * kU + static_cast<double>(first_position + x.rows()) * 0x1p-48;
  for (Index head = 0; head < x.cols(); head += 2 * half) {
    const Matrix pairs = share * (x.middleCols(head, half).array().abs() +
                                  x.middleCols(head + half, half).array().abs()) +
                         2 * kTiny;
    bound.error.middleCols(head, half) = pairs;
    bound.error.middleCols(head + half, half) = pairs;
  }
  return bound;
}

StageBound bound_activation(const Matrix& x, const Matrix& factor, Activation kind) {
  StageBound bound{activate(x, kind), 16 * kU * x.array().abs() + kTiny};
  if (factor.size() == 0) return bound;
  bound.value.array() *= factor.array();
  bound.error =
      bound.error.array() * factor.array().abs() + 2 * kU * bound.value.array().abs() + kTiny;
  return bound;
}

StageBound bound_log_probability(const RowVector& logits, Token target) {
  const double peak = logits.maxCoeff();
  const double value = logits[target] - peak - std::log((logits.array() - peak).exp().sum());
  const double sizes = std::abs(logits[target]) + std::abs(peak) +
                       3 * std::log(static_cast<double>(logits.size())) + 2;
  return {Matrix::Constant(1, 1, value),
          Matrix::Constant(1, 1, sum_error(logits.size()) + 8 * kU * sizes)};
}

bool is_admissible_choice(const RowVector& logits, const Sampling& sampling, double draw,
                          Token chosen) {
  if (chosen < 0 || chosen >= logits.size()) return false;
  const auto best = std::max_element(logits.begin(), logits.end());
  if (sampling.temperature == 0) return chosen == best - logits.begin();

  std::vector<Token> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  if (sampling.top_p < 1) {
    std::ranges::stable_sort(order, std::greater{}, [&](Token token) { return logits[token]; });
  }
  const RowVector weights = ((logits.array() - *best) / sampling.temperature).exp();
  const double total = weights.sum();
  std::vector<double> before{0};
  for (const Token token : order) before.push_back(before.back() + weights[token] / total);
  // A cumulative probability errs by its sums, and by exp, whose mean argument is at most ln V.
  const double slack =
      2 * (sum_error(logits.size()) + kU * (5 * std::log(static_cast<double>(logits.size())) + 8));
  const auto nucleus = [&](double top_p) {
    return *std::lower_bound(before.begin() + 1, before.end() - 1, top_p);
  };
  const auto rank = std::ranges::find(order, chosen) - order.begin();
  return before[rank] <= draw * nucleus(sampling.top_p + slack) + slack &&
         before[rank + 1] >= draw * nucleus(sampling.top_p - slack) - slack;
}

}  // namespace scissorhands
