#include "proptests/mutants/choices/selector.hpp"

#include <algorithm>
#include <array>

namespace scissorhands::toy::choices {
namespace {

constexpr int kLowBits = 24;

std::vector<Index> select_row(const Selector& parts, const float* scores, Index length,
                              Index count) {
  std::vector<std::pair<std::uint32_t, Index>> entries;
  std::array<Index, 1 << (32 - kLowBits)> histogram{};
  for (Index slot = 0; slot < length; ++slot) {
    if (parts.considers(scores[slot]))
      ++histogram[entries.emplace_back(parts.key(scores[slot]), slot).first >> kLowBits];
  }
  std::uint32_t boundary = histogram.size() - 1;
  for (Index above = 0; boundary > 0 && above + histogram[boundary] < count; --boundary)
    above += histogram[boundary];

  std::vector<Index> selected;
  std::vector<std::pair<std::uint32_t, Index>> bin;
  for (const auto& [key, slot] : entries) {
    if (key >> kLowBits > boundary) selected.push_back(slot);
    if (key >> kLowBits == boundary && std::ssize(bin) < parts.room_in_bin)
      bin.emplace_back(key, parts.newest_wins_ties ? slot : -slot);
  }
  const auto end = bin.begin() + std::min(count - std::ssize(selected), std::ssize(bin));
  std::ranges::nth_element(bin, end, std::greater{});
  for (auto entry = bin.begin(); entry != end; ++entry) selected.push_back(std::abs(entry->second));
  return selected;
}

}  // namespace

void Selector::run(const sh_select& call) const {
  for (Index row = 0; row < call.rows; ++row) {
    std::int32_t* out = call.selected + row * call.count;
    if (pads) std::fill_n(out, call.count, -1);
    for (const Index slot :
         select_row(*this, call.scores + row * call.slots, length(call, row), call.count))
      *out++ = static_cast<std::int32_t>(stored_slot(slot));
  }
}

}  // namespace scissorhands::toy::choices
