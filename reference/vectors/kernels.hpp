// The reference's few hot loops. kernels.cpp is compiled once for each width of vector registers,
// and the program takes the widest that its processor has, so a package is as fast as a native
// build.
#pragma once

#include <span>

#include "reference/base/float_type.hpp"

namespace scissorhands {

/// y = x·wᵀ, on one thread. Strides are in elements.
struct Product {
  Index rows = 0, inputs = 0, outputs = 0;
  const double* x = nullptr;  ///< [rows, inputs]
  Index x_stride = 0;
  const char* w = nullptr;  ///< [outputs, inputs], of any alignment
  FloatType type = FloatType::kF64;
  Index output_stride = 0, input_stride = 0;
  double* y = nullptr;  ///< [rows, outputs]
  Index y_stride = 0;
};

/// The doubles of scratch memory that a product needs, aligned to 64 bytes.
inline constexpr Index kProductScratch = Index{768} * 192;

struct VectorKernels {
  const char* name;
  /// A product is fastest if its outputs are a multiple of this, and at most a block.
  Index tile_outputs, block_outputs;

  /// Every output is rounded in the same way, so equal rows of w give equal outputs.
  void (*multiply)(const Product& product, double* scratch);
  /// The largest of the numbers, of which there must be one. A NaN may be passed over.
  double (*largest)(const double* x, Index count);
  /// Replaces each x, which must be at most `peak`, by e^(x − peak), and returns their sum. That is
  /// exactly 0 where x − peak is below −708, and equal numbers give equal results.
  double (*exponentiate)(double* x, Index count, double peak);
  /// Replaces each x by x / (1 + e^−(linear·x + cubic·x³)).
  void (*gate)(double* x, Index count, double linear, double cubic);
};

/// Those that this processor can run, with the widest last.
std::span<const VectorKernels* const> runnable_kernels();

/// The widest, or those that the variable SCISSORHANDS_VECTORS names.
const VectorKernels& vector_kernels();

}  // namespace scissorhands
