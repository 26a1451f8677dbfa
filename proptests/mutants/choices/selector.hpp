// A small top-k, built as GPU kernels build it: a histogram of the keys' high bits finds the bin
// that holds the boundary, and that bin alone is then sorted. The defaults are correct.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "oracle/abi/scissorhands_subject.h"
#include "reference/base/types.hpp"

namespace scissorhands::toy::choices {

/// Unsigned integers in the order of the floats.
inline std::uint32_t ordered_bits(float score) {
  const auto bits = std::bit_cast<std::uint32_t>(score);
  return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

struct Selector {
  sh_select_table declared{.size = sizeof(sh_select_table)};

  std::uint32_t (*key)(float) = ordered_bits;
  Index (*length)(const sh_select&, Index row) = [](const sh_select& call, Index row) -> Index {
    return call.lengths[row];
  };
  bool (*considers)(float score) = [](float) { return true; };
  Index room_in_bin = INT32_MAX;
  bool newest_wins_ties = false;
  Index (*stored_slot)(Index) = [](Index slot) { return slot; };
  bool pads = true;

  void run(const sh_select& call) const;
};

}  // namespace scissorhands::toy::choices
