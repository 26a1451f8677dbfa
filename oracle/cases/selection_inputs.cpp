#include "oracle/cases/selection_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/cases/edges.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

/// The scores of one row. Each row draws a form of its own of the plan's kind, and a shorter row
/// begins with much the same numbers.
class ScoreRow {
 public:
  ScoreRow(const Plan& plan, const RowPlan& row)
      : row_(row),
        type_(plan.setup.type),
        count_(static_cast<double>(plan.choice.keep)),
        length_(static_cast<double>(row.length)),
        form_{row.seed, 0},
        random_{row.seed, 1} {}

  std::vector<double> draw(InputKind kind, bool has_infinities) {
    std::vector<double> scores(row_.length);
    if (scores.empty()) return scores;
    switch (kind) {
      case InputKind::kTiedScores: draw_ties(scores); break;
      case InputKind::kFewLevels: draw_levels(scores); break;
      case InputKind::kNearTies: draw_near_ties(scores); break;
      case InputKind::kNegativeScores: draw_negative(scores); break;
      case InputKind::kWideScores: draw_wide(scores); break;
      default: draw_gaussian(scores);
    }
    if (kind == InputKind::kSortedScores) sort(scores);
    if (kind == InputKind::kClusteredScores) cluster(scores);
    if (kind == InputKind::kEdgeScores) raise_edges(scores);
    round_all(scores, type_);
    if (has_infinities) add_infinities(scores);
    return scores;
  }

 private:
  using Scores = std::span<double>;

  double one_of(std::initializer_list<double> choices) {
    return choices.begin()[form_.below(std::ssize(choices))];
  }
  double below(double count) { return std::floor(random_.uniform() * count); }
  /// Ordinary numbers, the edges of binades, and those where fp16 underflows or overflows.
  double any_level() {
    const double far = type_ == FloatType::kF16 ? 0x1p12 : 0x1p40;
    return round_to(one_of({0, 1, 1, -1, -1, 0.75, -2.5, 100.5, 0.001, 1 / far, far, -far}), type_);
  }
  /// The distance to a neighbour that is no subnormal number of float32.
  double step_at(double level) const { return std::max(ulp(level, type_), 0x1p-100); }
  double most_bits() const { return type_ == FloatType::kF32 ? 18 : 6; }

  void draw_gaussian(Scores scores) {
    const double form = one_of({0, 0, 1, 2});  // as logits, as their sizes, or as probabilities
    for (double& x : scores) {
      x = random_.normal();
      x = form == 0 ? x : form == 1 ? std::abs(x) : std::exp(2 * x) / (8 * length_);
    }
  }

  /// A buffer of ties fills before it meets the winners, so the last slot is often one of them.
  void draw_ties(Scores scores) {
    const double level = any_level();
    const double winners = one_of({0, 1, count_ / 20, count_ / 2, count_ / 2, count_, 2 * count_});
    const double losers = one_of({0, 0, 0.01, 0.3});
    const double steps = std::exp2(one_of({0, 2, most_bits() / 2, most_bits()}));
    const double step = form_.chance(0.25) ? 1 / steps : step_at(level);
    const auto distance = [&] { return step * (1 + below(steps)); };
    for (double& x : scores) {
      x = random_.chance(std::min(0.3, winners / length_)) ? level + distance()
          : random_.chance(losers)                         ? level - distance()
                                                           : level;
    }
    if (winners > 0 && form_.chance(0.5)) scores.back() = level + distance();
  }

  void draw_levels(Scores scores) {
    const double levels = one_of({2, 3, 8, 40, 400});
    const double least = one_of({0, 0, -std::floor(levels / 2), -levels});
    for (double& x : scores) {
      x = least + below(levels);
      if (x == 0 && random_.chance(0.5)) x = -0.0;
    }
  }

  void draw_near_ties(Scores scores) {
    const double level = any_level();
    const double steps = std::exp2(1 + form_.below(static_cast<Index>(most_bits())));
    const double from = one_of({0, -steps / 2});
    for (double& x : scores) x = level + step_at(level) * (from + below(steps));
  }

  /// The lowest lie beyond the usual finite stand-ins for −∞.
  void draw_negative(Scores scores) {
    const double size =
        std::min(one_of({1, 1, 1e-3, 3e4, 1e10, 1e31, 1e38}), largest_finite(type_) / 2.1);
    const double nearest = one_of({0, 1});
    for (double& x : scores) x = -size * (nearest + random_.uniform());
  }

  void draw_wide(Scores scores) {
    const double least = std::log2(ulp(0, type_));
    const double most = one_of({std::log2(largest_finite(type_)) - 0.1, 0, least + 30});
    const double negative = one_of({0.5, 0.5, 0.9, 0.1});
    for (double& x : scores) {
      x = random_.chance(0.1) ? 0 : std::exp2(least + (most - least) * random_.uniform());
      if (random_.chance(negative)) x = -x;
    }
  }

  void sort(Scores scores) {
    std::ranges::sort(scores);
    if (form_.chance(0.4)) std::ranges::reverse(scores);
  }

  /// A kernel that takes a few from each thread, tile or split misses winners that lie together.
  void cluster(Scores scores) {
    const auto stride = static_cast<Index>(one_of({1, 1, 2, 32, 128, 256, 1024}));
    const Index span = std::min(row_.length, stride * static_cast<Index>(count_));
    const auto first = static_cast<Index>(one_of({0, 1, form_.uniform()}) *
                                          static_cast<double>(row_.length - span));
    for (Index slot = first + span - 1; slot >= first; slot -= stride) scores[slot] += 16;
  }

  void raise_edges(Scores scores) {
    const auto most = static_cast<Index>(std::min(count_, 64.0));
    for (const Index slot : edge_tokens(row_, {}, most, {row_.seed, 2})) scores[slot] += 16;
  }

  /// Masks give −∞, and protected tokens +∞.
  void add_infinities(Scores scores) {
    const double masked = one_of({0, 0.1, 0.9, 1});
    const double raised = one_of({0, 0.5, 2}) * count_ / length_;
    for (double& x : scores) {
      if (random_.chance(masked)) x = -INFINITY;
      if (random_.chance(raised)) x = INFINITY;
    }
  }

  RowPlan row_;
  FloatType type_;
  double count_, length_;
  Random form_, random_;
};

}  // namespace

SelectionCall build_selection(const Plan& plan, const CallPlan& rows) {
  const Index longest = std::ranges::max(rows, {}, &RowPlan::length).length;
  SelectionCall call{plan.choice.keep,
                     std::max(plan.choice.keep, longest + plan.choice.spare_slots)};
  for (const RowPlan& row : rows) {
    call.lengths.push_back(static_cast<std::int32_t>(row.length));
    append(call.scores, ScoreRow(plan, row).draw(plan.inputs, plan.choice.has_infinities));
  }
  return call;
}

}  // namespace scissorhands
