// The strides of a view into a larger tensor, as engines hand them to their kernels.
#pragma once

#include <vector>

#include "reference/base/random.hpp"

namespace scissorhands {

/// One stride, in elements, for each of the `outer` axes. The last axis has `dim` elements and is
/// dense. No two elements overlap, and each row is as well aligned as in a dense tensor, up to 16
/// elements.
std::vector<Index> draw_strides(const std::vector<Index>& outer, Index dim, Random random);

}  // namespace scissorhands
