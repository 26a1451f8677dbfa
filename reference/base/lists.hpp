// Small operations on vectors that the standard library lacks.
#pragma once

#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

/// The `count` whole numbers from `first` on.
inline std::vector<Index> consecutive(Index first, Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The memory of an array of numbers.
template <class Number>
std::string bytes_of(const std::vector<Number>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)};
}

/// One row of a dense tensor whose rows have `width` elements.
inline std::span<const double> row_of(std::span<const double> rows, Index row, Index width) {
  return rows.subspan(row * width, width);
}

inline void append(std::vector<double>& tensor, std::span<const double> more) {
  tensor.insert(tensor.end(), more.begin(), more.end());
}

/// The results of `function` on each item.
template <class Item, class Function>
auto map_each(const std::vector<Item>& items, const Function& function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function, const Item&>>> results;
  results.reserve(items.size());
  for (const Item& item : items) results.push_back(std::invoke(function, item));
  return results;
}

/// Erases the elements at `slots`, which ascend, and keeps the order of the others.
template <class T>
void erase_slots(std::vector<T>& items, std::span<const Index> slots) {
  if (slots.empty()) return;
  Index kept = slots.front();
  auto next = slots.begin();
  for (Index slot = kept; slot < std::ssize(items); ++slot) {
    if (next != slots.end() && *next == slot) {
      ++next;
    } else {
      items[kept++] = std::move(items[slot]);
    }
  }
  items.erase(items.begin() + kept, items.end());
}

/// The same for a dense tensor whose rows have `width` elements.
inline void erase_rows(std::vector<double>& tensor, std::span<const Index> rows, Index width) {
  std::vector<Index> elements;
  for (const Index row : rows) {
    for (Index i = 0; i < width; ++i) elements.push_back(row * width + i);
  }
  erase_slots(tensor, elements);
}

}  // namespace scissorhands
