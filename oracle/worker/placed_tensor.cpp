#include "oracle/worker/placed_tensor.hpp"

#include <sys/mman.h>

#include <new>

namespace scissorhands {
namespace {

constexpr Index kLargestFilledBuffer = Index{32} << 20;

std::shared_ptr<void> map_untouched(Index bytes) {
  void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  ::madvise(start, bytes, MADV_NOHUGEPAGE);  // or each page in use would take 2 MiB
  return {start, [bytes](void* mapped) { ::munmap(mapped, bytes); }};
}

}  // namespace

Index TensorLayout::span_bytes() const {
  Index last = dim;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last * element_bytes;
}

void PlacedTensor::for_each_row(const auto& visit) const {
  const auto& [shape, strides, dim, element_bytes] = layout_;
  const Index row_bytes = dim * element_bytes;
  for (Index row = 0; row * row_bytes < std::ssize(sent_); ++row) {
    const Index page = row / (shape[1] * shape[2]);
    const Index place = places_.empty() ? page : places_[page];
    const Index offset =
        place * strides[0] + row / shape[2] % shape[1] * strides[1] + row % shape[2] * strides[2];
    visit(offset * element_bytes, sent_.substr(row * row_bytes, row_bytes));
  }
}

PlacedTensor::PlacedTensor(std::string_view sent, std::span<const std::int32_t> places,
                           const TensorLayout& layout, Index bytes, char fill)
    : sent_(sent), places_(places), layout_(layout) {
  if (bytes > kLargestFilledBuffer) {
    mapping_ = map_untouched(bytes);
    data_ = static_cast<char*>(mapping_.get());
  } else {
    original_.assign(bytes, fill);
    data_ = original_.data();
  }
  for_each_row([&](Index offset, std::string_view row) { row.copy(data_ + offset, row.size()); });
  if (mapping_) return;
  small_ = std::make_unique<GuardedBuffer>(original_);
  data_ = small_->data<char>();
}

bool PlacedTensor::is_intact() const {
  if (small_) return small_->guards_intact() && small_->contents() == original_;
  bool intact = true;
  for_each_row([&](Index offset, std::string_view row) {
    intact = intact && row == std::string_view(data_ + offset, row.size());
  });
  return intact;
}

}  // namespace scissorhands
