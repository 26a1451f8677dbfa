// A small float32 compression of prompts. The defaults are correct; a variant swaps one or two. It
// shares no code with the reference's policies or with the judge.
#pragma once

#include <algorithm>

#include "proptests/mutants/parts.hpp"

namespace scissorhands::toy::choices {

using Prompt = sh_compress;

/// A token that competes for a place.
struct Ranked {
  Index head, position;
  float score;
};

struct Compressor {
  // Arithmetic.
  /// Applied to each number that a framework would keep in a tensor.
  float (*store)(float, FloatType narrow) = [](float x, FloatType) { return x; };
  /// Scales queries and keys first, multiplies by reciprocals, and adds from the other end.
  bool reorders = false;

  // Scores of keys.
  float (*multiply)(float, float) = [](float a, float b) { return a * b; };
  float (*square)(float) = [](float x) { return x * x; };
  float (*guard)(float norm) = [](float norm) { return std::max(norm, 1e-8F); };
  bool averages_unit_keys = true;
  Index (*averaged_keys)(Index) = [](Index tokens) { return tokens; };

  // Scores by attention.
  Index (*keys_seen)(Index query, const Prompt&) = [](Index query, const Prompt&) {
    return query + 1;
  };
  Index (*voter)(Index kv_head, Index member, const Config&) = toy::Parts{}.voter;
  Index (*votes)(Index position, const Prompt&) = [](Index, const Prompt& p) { return p.observe; };
  /// The positions, from the first up to but without the second, whose mean is taken for `centre`.
  std::pair<Index, Index> (*pooled)(Index centre, const Prompt&) = [](Index centre,
                                                                      const Prompt& p) {
    return std::pair(std::max<Index>(0, centre - p.pool / 2),
                     std::min(centre + p.pool / 2 + 1, p.tokens - p.observe));
  };
  bool pads_with_zeros = true;
  float (*protect)(float best) = [](float) { return INFINITY; };

  // The choice.
  bool newest_wins_ties = true;
  Index (*safe)(const Prompt&) = [](const Prompt& p) { return p.keep / 5; };
  void (*amend)(std::vector<Ranked>&) = [](std::vector<Ranked>&) {};

  void run(const Prompt& prompt, std::string_view policy) const;
};

}  // namespace scissorhands::toy::choices
