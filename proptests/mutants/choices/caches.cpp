// The toy cache under h2o, tova, streaming and policies of its own.
#include <algorithm>

#include "proptests/mutants/arithmetic.hpp"
#include "proptests/mutants/choices/catalogue.hpp"

namespace scissorhands::toy::choices {
namespace {

using Slots = std::span<const Slot>;

/// Drops the token with the least rank, and of equals the oldest, unless it is protected.
struct DropLeast {
  Index (*protected_newest)(const Config&) = [](const Config&) -> Index { return 0; };
  Index (*protected_first)(const Config&) = [](const Config& c) { return c.sink; };
  float (*rank)(const Slot&, Index step) = [](const Slot& slot, Index) { return slot.score; };
  Index (*among_equals)(const Slot&) = [](const Slot& slot) { return slot.position; };
  Index slots_searched = INT32_MAX;

  std::vector<Index> operator()(Slots slots, Index step, const Config& config) const {
    const auto place_in_line = [&](const Slot& slot) {
      const bool is_protected = slot.position < protected_first(config) ||
                                slot.position >= step - protected_newest(config);
      return std::tuple(is_protected, rank(slot, step), among_equals(slot));
    };
    slots = slots.first(std::min(std::ssize(slots), slots_searched));
    return {std::ranges::min_element(slots, {}, place_in_line) - slots.begin()};
  }
};

DropLeast& chooser_of(Parts& p) { return *p.cache.choose.target<DropLeast>(); }

void use_h2o(Parts& p) {
  p.policy = "h2o";
  p.cache.rescore = [](float sum, float attention, FloatType) { return sum + attention; };
  p.cache.choose = DropLeast{.protected_newest = [](const Config& c) { return c.budget / 2; }};
}

void use_tova(Parts& p) {
  p.policy = "tova";
  p.cache.rescore = [](float, float attention, FloatType) { return attention; };
  p.cache.choose = DropLeast{};
}

void use_streaming(Parts& p) {
  p.policy = "streaming";
  p.cache.rescore = [](float, float, FloatType) { return 0.0F; };
  p.cache.choose = DropLeast{};
}

void sum_in_16_bits(Parts& p) {
  p.cache.rescore = [](float sum, float attention, FloatType narrow) {
    return narrowed(sum + narrowed(attention, narrow), narrow);
  };
}

void attend_in_16_bits(Parts& p) {
  p.cache.rescore = [](float, float attention, FloatType narrow) {
    return narrowed(attention, narrow);
  };
}

void break_ties_by_slot(Parts& p) {
  chooser_of(p).among_equals = [](const Slot&) -> Index { return 0; };
}

/// Heads come to hold different numbers of tokens, and some drop before they are full.
void drop_at_will(Parts& p) {
  use_tova(p);
  p.policy = "any";
  p.cache.is_due = [](Index held, const Config& c) { return held > c.budget || held % 7 == 6; };
  p.cache.choose = [](Slots slots, Index, const Config&) {
    const float highest = std::ranges::max(slots, {}, &Slot::score).score;
    std::vector<Index> victims{std::ssize(slots) - 1};
    for (Index slot = std::ssize(slots) - 2; slot >= 0; --slot) {
      if (slots[slot].score < highest / 8) victims.push_back(slot);
    }
    return victims;
  };
}

}  // namespace

std::vector<CorrectVariant> correct_caches() {
  return {
      {"h2o", "strict", use_h2o},
      {"h2o-split", "strict",
       [](Parts& p) {
         use_h2o(p);
         p.cache.softmax = SplitSoftmax{};
         p.cache.pool_heads = [](float sum, float attention, float) { return sum + attention; };
       }},
      {"h2o-scores16", "scores16",
       [](Parts& p) {
         use_h2o(p);
         sum_in_16_bits(p);
       }},
      {"tova", "strict", use_tova},
      {"tova-online", "strict",
       [](Parts& p) {
         use_tova(p);
         p.cache.softmax = [](const Problem& problem) { return online(problem, 4); };
       }},
      {"tova-scores16", "scores16",
       [](Parts& p) {
         use_tova(p);
         attend_in_16_bits(p);
       }},
      {"tova-any-ties", "anyties",
       [](Parts& p) {
         use_tova(p);
         break_ties_by_slot(p);
       }},
      {"streaming", "strict", use_streaming},
      {"any", "strict", drop_at_will},
  };
}

std::vector<Fault> cache_faults() {
  return {
      {"h2o-votes-ahead", "h2o", "In a chunk, early queries vote for later keys",
       [](Parts& p) { p.cache.sees_for_marks = [](const Sight&) { return true; }; }, 3},
      {"h2o-outlives-sequence", "h2o", "A new sequence inherits the sums of the last in its place",
       [](Parts& p) { p.cache.end_sequence = [](std::vector<Slot>&) {}; }, 4},
      {"h2o-heads-ungrouped", "h2o", "KV head h takes the scores of query head h",
       [](Parts& p) {
         p.cache.voter = [](Index kv_head, Index, const Config&) { return kv_head; };
       },
       3},
      {"h2o-mean", "h2o", "The sum is divided by the token's age",
       [](Parts& p) {
         chooser_of(p).rank = [](const Slot& slot, Index step) {
           return slot.score / static_cast<float>(step - slot.position);
         };
       }},
      {"h2o-half-rounded-up", "h2o", "⌈B/2⌉ newest tokens are protected",
       [](Parts& p) {
         chooser_of(p).protected_newest = [](const Config& c) { return (c.budget + 1) / 2; };
       }},
      {"h2o-half-short", "h2o", "One token too few is protected",
       [](Parts& p) {
         chooser_of(p).protected_newest = [](const Config& c) { return c.budget / 2 - 1; };
       }},
      {"h2o-sum-stays", "h2o", "A token moves to another slot without its sum",
       [](Parts& p) {
         p.cache.move = [](const Place& from, const Place& to, Index) {
           const float left = to.slot.score;
           move_slot(from, to);
           to.slot.score = left;
         };
       }},
      {"h2o-decays", "h2o", "Sums lose a thousandth at each step",
       [](Parts& p) {
         p.cache.rescore = [](float sum, float attention, FloatType) {
           return 0.999F * sum + attention;
         };
       }},
      {"h2o-sums16", "h2o", "Sums are kept in 16 bits, undeclared", sum_in_16_bits},
      {"h2o-searches-256", "h2o", "The least is sought in the first 256 slots",
       [](Parts& p) { chooser_of(p).slots_searched = 256; }},
      {"h2o-ties-to-newest", "h2o", "Of equal sums the newest goes",
       [](Parts& p) {
         chooser_of(p).among_equals = [](const Slot& slot) { return -slot.position; };
       }},
      {"tova-ties-by-slot", "tova",
       "Of equal weights the first slot goes, whichever token is in it", break_ties_by_slot},
      {"tova-group-max", "tova", "The group's largest attention stands for its mean",
       [](Parts& p) {
         p.cache.pool_heads = [](float most, float attention, float) {
           return std::max(most, attention);
         };
       }},
      {"tova-spares-newest", "tova", "The step's own token never goes",
       [](Parts& p) { chooser_of(p).protected_newest = [](const Config&) -> Index { return 1; }; }},
      {"tova-weights16", "tova", "Attention is compared in 16 bits, undeclared", attend_in_16_bits},
      {"streaming-four-sinks", "streaming", "`sink` is always 4",
       [](Parts& p) { chooser_of(p).protected_first = [](const Config&) -> Index { return 4; }; }},
      {"streaming-sinks-beyond-budget", "streaming", "The sinks do not count towards the budget",
       [](Parts& p) { p.cache.read_options = [](Config& c) { c.budget += c.sink; }; }},
      {"any-over-budget", "any", "It evicts one step late",
       [](Parts& p) { p.cache.read_options = [](Config& c) { ++c.budget; }; }},
      {"any-values-stay", "any", "A token moves to another slot without its value",
       [](Parts& p) {
         p.cache.move = [](const Place& from, const Place& to, Index) {
           std::ranges::copy(from.key, to.key.begin());
           to.slot = from.slot;
         };
       }},
  };
}

}  // namespace scissorhands::toy::choices
