// Shares the rows of a matrix out among the threads.
#pragma once

#include <algorithm>

#include "reference/base/parallel.hpp"

namespace scissorhands {

template <class Task>
void for_each_row(Index rows, const Task& task) {
  constexpr Index kRowsPerTask = 16;
  parallel_for(ceil_div(rows, kRowsPerTask), [&](Index part) {
    const Index end = std::min(rows, (part + 1) * kRowsPerTask);
    for (Index row = part * kRowsPerTask; row < end; ++row) task(row);
  });
}

}  // namespace scissorhands
