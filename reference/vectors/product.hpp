// The products of the reference: of float64 activations with weights in their stored type, and
// with a cache's keys and values.
#pragma once

#include "reference/checkpoint/checkpoint.hpp"
#include "reference/vectors/kernels.hpp"

namespace scissorhands {

/// On the calling thread.
void multiply(const Product& product, const VectorKernels& kernels = vector_kernels());

/// y = x·weightᵀ, for row-major x [rows, weight.columns] and y [rows, weight.rows].
///
/// Weights are widened exactly as they are used, a cache-sized block at a time, so no float64
/// copy of a model ever exists. No BLAS takes operands of mixed types, which is why this is
/// written here. The result does not depend on the number of threads.
void multiply(const double* x, Index rows, const StoredMatrix& weight, double* y);

/// y = x·wᵀ on the calling thread, for Eigen's views of float64, of which x and y are row-major.
template <class X, class W, class Y>
void multiply_views(const X& x, const W& w, Y& y) {
  multiply({.rows = x.rows(),
            .inputs = x.cols(),
            .outputs = w.rows(),
            .x = x.data(),
            .x_stride = x.rowStride(),
            .w = reinterpret_cast<const char*>(w.data()),
            .output_stride = w.rowStride(),
            .input_stride = w.colStride(),
            .y = y.data(),
            .y_stride = y.rowStride()});
}

}  // namespace scissorhands
