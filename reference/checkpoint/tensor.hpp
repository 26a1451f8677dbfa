// Tensors as they lie in a file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/base/byte_format.hpp"
#include "reference/base/files.hpp"
#include "reference/base/float_type.hpp"

namespace scissorhands {

using Shape = std::vector<Index>;
using Metadata = std::map<std::string, std::string, std::less<>>;

inline constexpr std::size_t kMostAxes = 16;

/// A view into a TensorFile. Every element lies inside the file.
struct Tensor {
  std::string dtype;  ///< as safetensors spells it: "F32", "BF16", "I64", ...
  Shape shape;
  Shape strides;  ///< in elements
  const char* data = nullptr;

  std::optional<FloatType> float_type() const;
  std::optional<ByteFormat> byte_format() const;
  /// Every element in row-major order. For the float types, the 8-bit formats, U8, I32 and I64.
  std::vector<double> values() const;
};

struct TensorFile {
  Path path;
  std::map<std::string, Tensor, std::less<>> tensors;
  Metadata metadata;
  std::vector<std::shared_ptr<const void>> owners;  ///< of the memory that the tensors view

  /// The tensor `name`, which must have one of `dtypes` and `shape`; -1 there matches any size.
  const Tensor& require(std::string_view name, const std::vector<std::string>& dtypes,
                        const Shape& shape) const;
};

/// The size of one element, or nothing for a type that is not known.
std::optional<Index> dtype_size(std::string_view dtype);
std::string dtype_of(FloatType type);
std::string dtype_of(ByteFormat format);

/// The product of the sizes, or nothing if it passes 2^48.
std::optional<Index> element_count(std::span<const Index> shape);
Shape row_major_strides(const Shape& shape);

}  // namespace scissorhands
