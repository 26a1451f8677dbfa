#include "reference/transformer/layers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "reference/base/parallel.hpp"
#include "reference/transformer/product.hpp"

namespace scissorhands {
namespace {

constexpr Index kRowsPerTask = 16;

template <class Task>
void for_each_row(Index rows, const Task& task) {
  parallel_for(ceil_div(rows, kRowsPerTask), [&](Index part) {
    const Index end = std::min(rows, (part + 1) * kRowsPerTask);
    for (Index row = part * kRowsPerTask; row < end; ++row) task(row);
  });
}

double rope_frequency(const RopeConfig& config, Index pair, Index head_dim) {
  const double plain =
      std::pow(config.theta, -2.0 * static_cast<double>(pair) / static_cast<double>(head_dim));
  if (config.scaling != RopeConfig::Scaling::kLlama3) return plain / config.factor;
  const double turns = config.original_context * plain / (2 * std::numbers::pi);
  const double kept = std::clamp((turns - config.low_frequency_factor) /
                                     (config.high_frequency_factor - config.low_frequency_factor),
                                 0.0, 1.0);
  return (1 - kept) * plain / config.factor + kept * plain;
}

}  // namespace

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
  const RowVector gain = weights.gain ? widen_row(weights.gain) : RowVector::Ones(x.cols());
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
  // ½(1 + tanh z) = 1/(1 + e^(−2z)), and Eigen has a vectorised exp but no such tanh for doubles.
  const double gelu_slope = 2 * std::sqrt(2 / std::numbers::pi);
  for_each_row(x.rows(), [&](Index row) {
    auto z = x.row(row).array();
    switch (kind) {
      case Activation::kGeluTanh: z /= 1 + (-gelu_slope * (z + 0.044715 * z.cube())).exp(); break;
      case Activation::kGeluErf:
        z = z.unaryExpr([](double a) { return a * std::erfc(-a / std::numbers::sqrt2) / 2; });
        break;
      case Activation::kRelu: z = (z < 0).select(0.0, z); break;
      case Activation::kSilu: z /= 1 + (-z).exp(); break;
    }
  });
  return x;
}

Rotation::Rotation(const RopeConfig& config, Index head_dim, std::span<const Index> positions)
    : cosines_(positions.size(), head_dim / 2), sines_(positions.size(), head_dim / 2) {
  for (Index pair = 0; pair < head_dim / 2; ++pair) {
    const double frequency = rope_frequency(config, pair, head_dim);
    for (Index row = 0; row < cosines_.rows(); ++row) {
      const double angle = static_cast<double>(positions[row]) * frequency;
      cosines_(row, pair) = std::cos(angle);
      sines_(row, pair) = std::sin(angle);
    }
  }
}

void Rotation::apply(Matrix& x) const {
  const Index half = cosines_.cols();
  for_each_row(x.rows(), [&](Index row) {
    for (Index head = 0; head < x.cols(); head += 2 * half) {
      for (Index pair = 0; pair < half; ++pair) {
        const double a = x(row, head + pair);
        const double b = x(row, head + half + pair);
        x(row, head + pair) = a * cosines_(row, pair) - b * sines_(row, pair);
        x(row, head + half + pair) = b * cosines_(row, pair) + a * sines_(row, pair);
      }
    }
  });
}

}  // namespace scissorhands
