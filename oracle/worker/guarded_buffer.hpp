// A tensor as a worker hands it to a subject: poisoned, between guards.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace scissorhands {

class GuardedBuffer {
 public:
  /// An output. 0xFF bytes are NaN in every float type, and -1 as a position.
  explicit GuardedBuffer(std::size_t size)
      : size_(size), blocks_(2 + (size + sizeof(Block) - 1) / sizeof(Block)) {
    std::fill_n(first(), blocks_.size() * sizeof(Block), kPoison);
  }

  /// An input.
  explicit GuardedBuffer(std::string_view contents) : GuardedBuffer(contents.size()) {
    std::ranges::copy(contents, data<char>());
  }

  template <class T>
  T* data() {
    return size_ == 0 ? nullptr : reinterpret_cast<T*>(first() + sizeof(Block));
  }

  std::string_view contents() const { return all().substr(sizeof(Block), size_); }

  bool guards_intact() const {
    return all().find_first_not_of(kPoison) >= sizeof(Block) &&
           all().find_first_not_of(kPoison, sizeof(Block) + size_) == std::string_view::npos;
  }

 private:
  static constexpr char kPoison = '\xFF';
  struct alignas(1024) Block {};

  char* first() { return reinterpret_cast<char*>(blocks_.data()); }
  std::string_view all() const {
    return {reinterpret_cast<const char*>(blocks_.data()), blocks_.size() * sizeof(Block)};
  }

  std::size_t size_;
  std::vector<Block> blocks_;
};

}  // namespace scissorhands
