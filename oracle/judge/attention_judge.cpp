#include "oracle/judge/attention_judge.hpp"

#include <algorithm>

#include "oracle/judge/bounds/rounding.hpp"
#include "reference/base/lists.hpp"

namespace scissorhands {
namespace {

/// Goes through one head's elements, up to the first that lies outside its bound.
void judge_output(std::span<const double> out, const AttentionBound& bound, FloatType type,
                  AttentionRuling& ruling) {
  for (Index i = 0; i < std::ssize(out); ++i) {
    ruling.failure = judge_element(i, out[i], bound.output[i], bound.error[i], type);
    if (ruling.failure) return;
    ruling.allowance_used = std::max(ruling.allowance_used,
                                     allowance_used(out[i], bound.output[i], bound.error[i], type));
  }
}

}  // namespace

AttentionRuling judge_attention(const AttentionSpec& spec, const GroupCall& call,
                                const HeldTokens& held, const Arithmetic& arithmetic) {
  const Index dim = held.values.cols();
  const auto [first, count] = visible_slots(spec, call.position, held.keys.positions);
  const HeldTokens seen{
      {held.keys.rows.middleRows(first, count), held.keys.positions.subspan(first, count)},
      held.key_magnitudes.middleRows(first, count),
      held.values.middleRows(first, count),
      held.value_magnitudes.middleRows(first, count)};
  AttentionRuling ruling{.lowest = Eigen::ArrayXd::Zero(held.values.rows()),
                         .highest = Eigen::ArrayXd::Zero(held.values.rows())};
  for (Index head = 0; head < arithmetic.group; ++head) {
    const AttentionBound bound = bound_attention(spec, RowVector::Map(&call.q[head * dim], dim),
                                                 call.position, seen, arithmetic);
    judge_output(row_of(call.out, head, dim), bound, arithmetic.output_type, ruling);
    if (ruling.failure) {
      ruling.failure->head = head;
      break;
    }
    ruling.lowest.segment(first, count) += bound.lowest / static_cast<double>(arithmetic.group);
    ruling.highest.segment(first, count) += bound.highest / static_cast<double>(arithmetic.group);
  }
  return ruling;
}

}  // namespace scissorhands
