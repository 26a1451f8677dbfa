// The kernels of one width. The build names it in SCISSORHANDS_LANES and sets the instructions.
#include "reference/vectors/exponential.hpp"
#include "reference/vectors/tiled_product.hpp"

namespace scissorhands::SCISSORHANDS_LANES {
namespace {

void multiply(const Product& product, double* scratch) {
  switch (product.type) {
    case FloatType::kF64: return multiply_stored<FloatType::kF64>(product, scratch);
    case FloatType::kF32: return multiply_stored<FloatType::kF32>(product, scratch);
    case FloatType::kF16: return multiply_stored<FloatType::kF16>(product, scratch);
    case FloatType::kBF16: return multiply_stored<FloatType::kBF16>(product, scratch);
  }
}

}  // namespace

extern const VectorKernels kKernels;
constinit const VectorKernels kKernels{.name = SCISSORHANDS_LANES_NAME,
                                       .tile_outputs = kTileOutputs,
                                       .block_outputs = kBlockOutputs,
                                       .multiply = multiply,
                                       .largest = largest,
                                       .exponentiate = exponentiate,
                                       .gate = gate};

}  // namespace scissorhands::SCISSORHANDS_LANES
