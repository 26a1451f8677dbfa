// The weights of the paper's one-layer model, built to given singular values.
#pragma once

#include "reference/base/matrix.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {

/// One item for each of W_Q, W_K, W_V, W_O, W_1 and W_2.
template <class T>
struct PerWeight {
  T query, key, value, output, up, down;
};
using OneLayerWeights = PerWeight<Matrix>;  ///< each [d, d]
using Lambdas = PerWeight<double>;          ///< λ: the largest singular value of each

/// U·diag(values)·V, with U and V drawn uniformly from the orthogonal matrices.
Matrix with_singular_values(const Eigen::VectorXd& values, Random& random);

/// The matrix must be square.
double largest_singular_value(const Matrix& matrix);

/// The singular values of each matrix fall evenly from its λ to `flatness`·λ.
OneLayerWeights random_weights(Index width, const Lambdas& lambdas, Random& random,
                               double flatness = 1);

/// Multiples of the identity.
OneLayerWeights scalar_weights(Index width, const Lambdas& lambdas);

/// Rows drawn uniformly from the unit sphere.
Matrix random_unit_rows(Index rows, Index width, Random& random);

}  // namespace scissorhands
