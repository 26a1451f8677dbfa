#include "reference/vectors/product.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

// Below this many multiplications, waking another thread costs more than it saves.
constexpr Index kLeastParallelWork = Index{1} << 16;

struct alignas(64) ProductScratch {
  std::array<double, kProductScratch> numbers;
};

}  // namespace

void multiply(const Product& product, const VectorKernels& kernels) {
  thread_local const auto scratch = std::make_unique_for_overwrite<ProductScratch>();
  kernels.multiply(product, scratch->numbers.data());
}

void multiply(const double* x, Index rows, const StoredMatrix& weight, double* y) {
  const VectorKernels& kernels = vector_kernels();
  const Index threads =
      rows * weight.rows * weight.columns < kLeastParallelWork ? 1 : thread_count();
  const bool streamed = rows == 1 && (weight.column_stride == 1 || weight.row_stride == 1);
  const Index tiles = ceil_div(weight.rows, kernels.tile_outputs);
  const Index rounds = streamed ? 1 : ceil_div(weight.rows, kernels.block_outputs * threads);
  const Index width = ceil_div(tiles, rounds * threads) * kernels.tile_outputs;
  parallel_for(ceil_div(weight.rows, width), [&](Index part) {
    const Index first = part * width;
    multiply({.rows = rows,
              .inputs = weight.columns,
              .outputs = std::min(width, weight.rows - first),
              .x = x,
              .x_stride = weight.columns,
              .w = weight.at(first, 0),
              .type = weight.type,
              .output_stride = weight.row_stride,
              .input_stride = weight.column_stride,
              .y = y + first,
              .y_stride = weight.rows});
  });
}

}  // namespace scissorhands
