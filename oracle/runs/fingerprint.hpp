// Tells runs apart by all that decides their numbers. It guards against mistakes, not forgery.
#pragma once

#include <span>
#include <string>

#include "reference/base/types.hpp"

namespace scissorhands {

class Fingerprint {
 public:
  Fingerprint& add(std::string_view bytes);
  template <class Number>
  Fingerprint& add_numbers(std::span<const Number> numbers) {
    return add({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
  }
  Fingerprint& add(Index number) { return add(std::to_string(number)); }

  /// Sixteen hexadecimal digits.
  std::string text() const;

  /// A digest of all of a model's weights, or empty. It stands beside text() and is no part of it,
  /// so that results files which were written without one are still recognised.
  const std::string& weights() const { return weights_; }
  void set_weights(const Fingerprint& digest) { weights_ = digest.text(); }

 private:
  std::string weights_;
  std::uint64_t state_ = 0xCBF29CE484222325;  // FNV-1a
};

}  // namespace scissorhands
