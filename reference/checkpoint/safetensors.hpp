// The safetensors format: an 8-byte length, a JSON header of that length, then the data.
#pragma once

#include "reference/base/lists.hpp"
#include "reference/checkpoint/tensor.hpp"

namespace scissorhands {

/// Maps a file. Refuses tensors that overlap, overflow or reach past its end.
TensorFile read_safetensors(const Path& path);

struct NamedTensor {
  std::string name;
  std::string dtype;
  Shape shape;
  std::string bytes;
};

/// The bytes of a file that holds `tensors`.
std::string to_safetensors(std::vector<NamedTensor> tensors, const Metadata& metadata);

}  // namespace scissorhands
