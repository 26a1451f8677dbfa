// An input that is not dense: a strided view, or pages that lie far apart in a pool.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "oracle/worker/guarded_buffer.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

/// A tensor of [pages, slots, heads, dim], whose last axis is dense.
struct TensorLayout {
  std::array<Index, 3> shape{};
  std::array<Index, 3> strides{};  ///< in elements
  Index dim = 0;
  Index element_bytes = 0;

  /// From its first byte to its last.
  Index span_bytes() const;
};

class PlacedTensor {
 public:
  /// `sent` holds dense pages, which go to `places`, or in order if there are none. Both must
  /// outlive this. Of a buffer of many `bytes`, only those pages take memory, and the rest is not
  /// filled. Throws std::bad_alloc.
  PlacedTensor(std::string_view sent, std::span<const std::int32_t> places,
               const TensorLayout& layout, Index bytes, char fill);

  const char* data() const { return data_; }
  /// False if the subject has written to it.
  bool is_intact() const;

 private:
  /// Calls visit(offset, row) for each sent row of `dim` elements.
  void for_each_row(const auto& visit) const;

  std::string_view sent_;
  std::span<const std::int32_t> places_;
  TensorLayout layout_;
  std::string original_;  // of a small buffer
  std::unique_ptr<GuardedBuffer> small_;
  std::shared_ptr<void> mapping_;
  char* data_ = nullptr;
};

}  // namespace scissorhands
