#include "reference/transformer/layers.hpp"

#include <cmath>
#include <numbers>

#include "reference/transformer/rows.hpp"
#include "reference/vectors/product.hpp"

namespace scissorhands {

RowVector widen_row(const StoredMatrix& matrix, Index row) {
  RowVector wide(matrix.columns);
  const char* first = matrix.at(row, 0);
  const Index step = matrix.column_stride * byte_size(matrix.type);
  for (Index i = 0; i < matrix.columns; ++i) wide[i] = decode(first + i * step, matrix.type);
  return wide;
}

Matrix linear(const Matrix& x, const LinearWeights& weights) {
  Matrix y(x.rows(), weights.weight.rows);
  multiply(x.data(), x.rows(), weights.weight, y.data());
  if (weights.bias) {
    const RowVector bias = widen_row(weights.bias);
    for_each_row(y.rows(), [&](Index row) { y.row(row) += bias; });
  }
  return y;
}

Matrix normalise(const Matrix& x, const NormWeights& weights, NormKind kind, double epsilon) {
  RowVector gain = weights.gain ? widen_row(weights.gain) : RowVector::Ones(x.cols());
  gain.array() += weights.gain_offset;
  const RowVector bias = weights.bias ? widen_row(weights.bias) : RowVector::Zero(x.cols());
  Matrix y(x.rows(), x.cols());
  for_each_row(x.rows(), [&](Index row) {
    auto values = y.row(row).array();
    values = x.row(row).array() - (kind == NormKind::kLayer ? x.row(row).mean() : 0.0);
    const double deviation = std::sqrt(values.square().mean() + epsilon);
    values = values / deviation * gain.array() + bias.array();
  });
  return y;
}

Matrix activate(Matrix x, Activation kind) {
  // ½(1 + tanh z) = 1/(1 + e^(−2z)), so this GELU is a gate as SiLU is.
  const auto gate = vector_kernels().gate;
  const double gelu_slope = 2 * std::sqrt(2 / std::numbers::pi);
  for_each_row(x.rows(), [&](Index row) {
    auto z = x.row(row).array();
    switch (kind) {
      case Activation::kGeluTanh: gate(&z[0], z.size(), gelu_slope, 0.044715 * gelu_slope); break;
      case Activation::kGeluErf:
        z = z.unaryExpr([](double a) { return a * std::erfc(-a / std::numbers::sqrt2) / 2; });
        break;
      case Activation::kRelu: z = (z < 0).select(0.0, z); break;
      case Activation::kSilu: gate(&z[0], z.size(), 1, 0); break;
    }
  });
  return x;
}

Matrix normalise_heads(const Matrix& x, const NormWeights& weights, const ModelConfig& config) {
  const Index dim = config.heads.head_dim;
  const Matrix heads = normalise(Matrix::Map(x.data(), x.size() / dim, dim), weights, config.norm,
                                 config.norm_epsilon);
  return Matrix::Map(heads.data(), x.rows(), x.cols());
}

}  // namespace scissorhands
