// The product of float64 activations with weights in their stored type, for one width of vectors.
#pragma once

#include <algorithm>
#include <array>

#include "reference/vectors/kernels.hpp"
#include "reference/vectors/lanes.hpp"

namespace scissorhands::SCISSORHANDS_LANES {

// A tile of y is kTileRows × kTileVectors registers, three quarters of those there are. A block
// of kDepth × kBlockOutputs widened weights stays in the processor's cache while all of x passes.
// The sizes for AVX2 were tuned on Zen 3, and those for AVX-512 on Zen 5.
inline constexpr Index kTileVectors = kCount == 4 ? 2 : 3;
inline constexpr Index kTileRows = kRegisters * 3 / 4 / kTileVectors;
inline constexpr Index kTileOutputs = kTileVectors * kCount;
inline constexpr Index kDepth = kCount == 4 ? 768 : 256;
inline constexpr Index kBlockOutputs = 192;
inline constexpr Index kLineBytes = 64;
static_assert(kDepth * kBlockOutputs <= kProductScratch && kBlockOutputs % kTileOutputs == 0);

template <FloatType kType>
const char* weight_at(const Product& p, Index out, Index in) {
  return p.w + (out * p.output_stride + in * p.input_stride) * kBytes<kType>;
}

/// Widens up to kTileOutputs outputs × `depth` inputs into [depth][kTileOutputs].
template <FloatType kType>
void pack_panel(const Product& p, Index first_out, Index first_in, Index depth, double* panel) {
  const Index outputs = std::min(kTileOutputs, p.outputs - first_out);
  if (p.output_stride == 1 && outputs == kTileOutputs) {
    for (Index in = 0; in < depth; ++in) {
      const char* source = weight_at<kType>(p, first_out, first_in + in);
      __builtin_prefetch(source + 2 * kLineBytes);
      for (Index out = 0; out < kTileOutputs; out += kCount)
        store(panel + in * kTileOutputs + out, widen<kType>(source + out * kBytes<kType>));
    }
    return;
  }
  const Index whole = p.input_stride == 1 ? depth / kCount * kCount : 0;
  for (Index out = 0; out < kTileOutputs; ++out) {
    // A short panel repeats its last output.
    const Index own = first_out + std::min(out, outputs - 1);
    const char* source = weight_at<kType>(p, own, first_in);
    const char* later = weight_at<kType>(p, std::min(own + 4, p.outputs - 1), first_in);
    for (Index in = 0; in < whole; in += kCount) {
      __builtin_prefetch(later + in * kBytes<kType>);
      const Doubles wide = widen<kType>(source + in * kBytes<kType>);
      for (Index lane = 0; lane < kCount; ++lane)
        panel[(in + lane) * kTileOutputs + out] = wide[lane];
    }
    for (Index in = whole; in < depth; ++in)
      panel[in * kTileOutputs + out] = widen_one<kType>(weight_at<kType>(p, own, first_in + in));
  }
}

/// One tile's part of a product, over some of the inputs.
struct Tile {
  Index row, out, in, depth;
};

/// Adds x·panel to a tile of y, or with the first inputs stores it. A short tile repeats its last
/// row of x.
[[gnu::noinline]] inline void multiply_tile(const Product& p, const Tile& tile,
                                            const double* panel) {
  const Index rows = std::min(kTileRows, p.rows - tile.row);
  const Index outputs = p.outputs - tile.out;
  double* y = p.y + tile.row * p.y_stride + tile.out;
  std::array<const double*, kTileRows> x{};
  for (Index row = 0; row < kTileRows; ++row) {
    const Index clamped = std::min(row, rows - 1);
    x[row] = p.x + (tile.row + clamped) * p.x_stride + tile.in;
    for (Index out = 0; out <= kTileOutputs; out += kLineBytes / 8)
      __builtin_prefetch(y + clamped * p.y_stride + std::min(out, kTileOutputs - 1));
  }
  std::array<std::array<Doubles, kTileVectors>, kTileRows> sums{};
#pragma GCC unroll 4
  for (Index in = 0; in < tile.depth; ++in, panel += kTileOutputs) {
#pragma GCC unroll 8
    for (Index row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 3
      for (Index v = 0; v < kTileVectors; ++v)
        sums[row][v] += x[row][in] * load<Doubles>(panel + v * kCount);
    }
  }
#pragma GCC unroll 8
  for (Index row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 3
    for (Index v = 0; v < kTileVectors; ++v) {
      const Index wanted = row < rows ? outputs - v * kCount : 0;
      if (wanted <= 0) continue;
      double* target = y + row * p.y_stride + v * kCount;
      const Doubles sum = sums[row][v];
      if (wanted >= kCount) {
        store(target, tile.in == 0 ? sum : load<Doubles>(target) + sum);
      } else {
        for (Index lane = 0; lane < wanted; ++lane)
          target[lane] = tile.in == 0 ? sum[lane] : target[lane] + sum[lane];
      }
    }
  }
}

/// While a row of tiles is worked on, each tile asks for its share of the next rows of x.
inline void prefetch_next_x(const Product& p, const Tile& tile, Index number) {
  constexpr Index kShare = kDepth / (kBlockOutputs / kTileOutputs);
  const Index end_row = std::min(p.rows, tile.row + 2 * kTileRows);
  const Index end = std::min(tile.depth, (number + 1) * kShare);
  for (Index row = tile.row + kTileRows; row < end_row; ++row) {
    for (Index in = number * kShare; in < end; in += kLineBytes / 8)
      __builtin_prefetch(p.x + row * p.x_stride + tile.in + in, 0, 2);
  }
}

/// Many rows of x: bound by arithmetic, so each weight is widened once and used for all of them.
template <FloatType kType>
void multiply_blocked(const Product& p, double* block) {
  for (Index first = 0; first < p.outputs; first += kBlockOutputs) {
    const Index end = std::min(p.outputs, first + kBlockOutputs);
    for (Index in = 0; in < p.inputs; in += kDepth) {
      const Index depth = std::min(kDepth, p.inputs - in);
      for (Index out = first; out < end; out += kTileOutputs)
        pack_panel<kType>(p, out, in, depth, block + (out - first) * depth);
      for (Index row = 0; row < p.rows; row += kTileRows) {
        for (Index out = first; out < end; out += kTileOutputs) {
          const Tile tile{row, out, in, depth};
          prefetch_next_x(p, tile, (out - first) / kTileOutputs);
          multiply_tile(p, tile, block + (out - first) * depth);
        }
      }
    }
  }
}

// One row of x is bound by memory, so these two read the weights once, in the order stored. They
// take several rows of them at a time and ask for the next rows early, since the processor's own
// prefetching stops at the end of each page.
inline constexpr Index kStreams = 8;

/// For weights stored [out, in].
template <FloatType kType>
void multiply_by_dots(const Product& p) {
  const Index whole = p.inputs / kCount * kCount;
  const Index ahead = kStreams * p.output_stride * kBytes<kType>;
  for (Index out = 0; out < p.outputs; out += kStreams) {
    std::array<const char*, kStreams> rows{};
    for (Index s = 0; s < kStreams; ++s)
      rows[s] = weight_at<kType>(p, std::min(out + s, p.outputs - 1), 0);
    std::array<Doubles, kStreams> sums{};
    for (Index in = 0; in < whole; in += kCount) {
      const auto x = load<Doubles>(p.x + in);
      const Index offset = in * kBytes<kType>;
      if (offset % kLineBytes == 0) {
        for (const char* row : rows) __builtin_prefetch(row + offset + ahead, 0, 2);
      }
      for (Index s = 0; s < kStreams; ++s) sums[s] += x * widen<kType>(rows[s] + offset);
    }
    for (Index s = 0; s < std::min(kStreams, p.outputs - out); ++s) {
      double total = sum(sums[s]);
      for (Index in = whole; in < p.inputs; ++in)
        total += p.x[in] * widen_one<kType>(rows[s] + in * kBytes<kType>);
      p.y[out + s] = total;
    }
  }
}

/// For weights stored [in, out].
template <FloatType kType>
void multiply_by_sums(const Product& p) {
  const Index whole = p.outputs / kCount * kCount;
  const Index ahead = kStreams * p.input_stride * kBytes<kType>;
  double* y = p.y;
  std::memset(y, 0, p.outputs * sizeof(double));
  for (Index in = 0; in < p.inputs; in += kStreams) {
    std::array<const char*, kStreams> rows{};
    std::array<double, kStreams> x{};
    for (Index s = 0; s < kStreams; ++s) {
      rows[s] = weight_at<kType>(p, 0, std::min(in + s, p.inputs - 1));
      x[s] = in + s < p.inputs ? p.x[in + s] : 0;
    }
    for (Index out = 0; out < whole; out += kCount) {
      const Index offset = out * kBytes<kType>;
      if (offset % kLineBytes == 0) {
        for (const char* row : rows) __builtin_prefetch(row + offset + ahead, 0, 2);
      }
      auto total = load<Doubles>(y + out);
      for (Index s = 0; s < kStreams; ++s) total += x[s] * widen<kType>(rows[s] + offset);
      store(y + out, total);
    }
    for (Index out = whole; out < p.outputs; ++out) {
      for (Index s = 0; s < kStreams; ++s)
        y[out] += x[s] * widen_one<kType>(rows[s] + out * kBytes<kType>);
    }
  }
}

template <FloatType kType>
void multiply_stored(const Product& p, double* scratch) {
  if (p.rows == 1 && p.input_stride == 1) {
    multiply_by_dots<kType>(p);
  } else if (p.rows == 1 && p.output_stride == 1) {
    multiply_by_sums<kType>(p);
  } else {
    multiply_blocked<kType>(p, scratch);
  }
}

}  // namespace scissorhands::SCISSORHANDS_LANES
