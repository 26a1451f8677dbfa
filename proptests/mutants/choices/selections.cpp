// The variants of the toy selection.
#include <algorithm>
#include <array>

#include "proptests/mutants/choices/catalogue.hpp"

namespace scissorhands::toy::choices {
namespace {

void compare_in_fp16(Parts& p) {
  p.selector.key = [](float score) { return ordered_bits(narrowed(score, FloatType::kF16)); };
}

}  // namespace

std::vector<CorrectVariant> correct_selections() {
  return {
      {"top-k", "strict", [](Parts&) {}},
      {"top-k-flushing", "strict",
       [](Parts& p) {
         p.selector.key = [](float score) {
           return ordered_bits(std::abs(score) < 0x1p-126F ? 0 : score);
         };
         p.selector.newest_wins_ties = true;
         p.selector.declared.infinities = 1;
       }},
      {"top-2048", "strict",
       [](Parts& p) {
         static constexpr std::array<std::int32_t, 2> kCounts{2048, 0};
         p.selector.declared.counts = kCounts.data();
       }},
      {"top-k-scores16", "scores16", compare_in_fp16},
  };
}

std::vector<Fault> selection_faults() {
  return {
      {"top-2048-bin-overflows", "top-2048", "The buffer of ties holds 8,192, and loses the rest",
       [](Parts& p) { p.selector.room_in_bin = 8192; }, 8320},
      {"top-k-bin-overflows", "top-k", "The same with any count, and a buffer of 32,768",
       [](Parts& p) { p.selector.room_in_bin = 32768; }},
      {"top-k-negatives-reversed", "top-k", "Keys flip only the sign bit",
       [](Parts& p) {
         p.selector.key = [](float score) {
           return std::bit_cast<std::uint32_t>(score) ^ 0x80000000U;
         };
       }},
      {"top-k-last-bit", "top-k", "The last bit of a score is ignored",
       [](Parts& p) { p.selector.key = [](float score) { return ordered_bits(score) & ~1U; }; }},
      {"top-k-compares16", "top-k", "Scores are compared in fp16, undeclared", compare_in_fp16},
      {"top-k-finite-floor", "top-k", "A score below −10³⁰ counts as no token",
       [](Parts& p) { p.selector.considers = [](float score) { return score > -1e30F; }; }},
      {"top-k-skips-masked", "top-k-flushing", "A score of −∞ counts as no token",
       [](Parts& p) { p.selector.considers = [](float score) { return score > -INFINITY; }; }},
      {"top-k-reads-vectors", "top-k", "A row is read to the next multiple of four",
       [](Parts& p) {
         p.selector.length = [](const sh_select& call, Index row) {
           return std::min(call.slots, 4 * ceil_div(call.lengths[row], 4));
         };
       }},
      {"top-k-drops-tail", "top-k", "A row above 4,096 loses its last slot if it is odd",
       [](Parts& p) {
         p.selector.length = [](const sh_select& call, Index row) -> Index {
           return call.lengths[row] > 4096 ? call.lengths[row] & ~1 : call.lengths[row];
         };
       }},
      {"top-k-slots16", "top-k", "Slots are kept in 16 bits",
       [](Parts& p) { p.selector.stored_slot = [](Index slot) { return slot & 0xFFFF; }; }},
      {"top-k-unpadded", "top-k", "A short row's padding is not written",
       [](Parts& p) { p.selector.pads = false; }},
  };
}

}  // namespace scissorhands::toy::choices
