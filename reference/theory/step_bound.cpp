#include "reference/theory/step_bound.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "reference/attention/logits.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

RowVector storage_error(const RowVector& exact, KvFormat format) {
  RowVector stored = exact;
  if (!store(std::span(stored.data(), stored.size()), format)) {
    throw InputError("a key or value does not fit {}", name(format));
  }
  return stored - exact;
}

}  // namespace

double Diameter::update(const Matrix& points, const Kept& set) {
  if (!std::ranges::binary_search(set, first_) || !std::ranges::binary_search(set, second_)) {
    *this = {};
  }
  Kept compared;
  Kept added;
  std::ranges::set_intersection(set, members_, std::back_inserter(compared));
  std::ranges::set_difference(set, members_, std::back_inserter(added));
  for (const Index i : added) {
    for (const Index j : compared) {
      const double squared = (points.row(i) - points.row(j)).squaredNorm();
      if (squared >= squared_) std::tie(squared_, first_, second_) = std::tuple(squared, i, j);
    }
    compared.push_back(i);
  }
  members_ = set;
  return std::sqrt(squared_);
}

Shadow::Shadow(Index capacity, Index head_dim, const AttentionSpec& attention, KvFormat format)
    : attention_(attention),
      format_(format),
      keys_(capacity, head_dim),
      values_(capacity, head_dim),
      key_errors_(capacity, head_dim),
      value_errors_(capacity) {}

void Shadow::append(const RowVector& key, const RowVector& value) {
  if (tokens_ == keys_.rows() || key.size() != keys_.cols() || value.size() != keys_.cols()) {
    throw InputError("the shadow takes {} tokens of {} elements", keys_.rows(), keys_.cols());
  }
  key_errors_.row(tokens_) = storage_error(key, format_);
  value_errors_[tokens_] = storage_error(value, format_).norm();
  double farthest = 0;
  for (Index i = 0; i < tokens_; ++i) {
    farthest = std::max(farthest, (values_.row(i) - value).squaredNorm());
  }
  diameter_ = std::max(diameter_, std::sqrt(farthest));
  longest_key_ = std::max(longest_key_, key.norm());
  longest_value_ = std::max(longest_value_, value.norm());
  positions_.push_back(tokens_);
  keys_.row(tokens_) = key;
  values_.row(tokens_++) = value;
}

StepBound Shadow::bound(const RowVector& query, const Kept& kept) {
  if (query.size() != keys_.cols()) throw InputError("a query must be as long as a key");
  const Logits logits = logits_of(attention_, query, tokens_ - 1,
                                  {keys_.topRows(tokens_), positions_}, ProductOrder::kScaleFirst);
  const RowVector scaled_query = attention_.scale * query;
  const Scores kept_scores = softmax_over(logits, kept);
  const Scores scores = softmax(logits);
  RowVector kept_output = RowVector::Zero(values_.cols());  // õ
  for (const Index i : kept) kept_output += kept_scores[i] * values_.row(i);

  StepBound result{.full_output = scores.matrix().transpose() * values_.topRows(tokens_),
                   .dropped_mass = mass_outside(scores, kept),
                   .diameter = diameter_};
  auto next_kept = kept.begin();
  for (Index i = 0; i < tokens_; ++i) {
    if (next_kept != kept.end() && *next_kept == i) {
      ++next_kept;
    } else {
      result.by_values += scores[i] * (values_.row(i) - kept_output).norm();
    }
  }
  result.by_diameter = result.dropped_mass * diameter_;
  result.by_norm = 2 * result.dropped_mass * longest_value_;
  if (format_ != KvFormat::kF64) result.rounding = rounding_term(scaled_query, logits, kept);
  // A logit is a sum of D products, and an output a sum of n.
  const double roundings = static_cast<double>(keys_.cols()) * scaled_query.norm() * longest_key_ +
                           static_cast<double>(tokens_);
  result.noise = 2 * std::numeric_limits<double>::epsilon() * roundings * longest_value_;
  return result;
}

// The proof needs the range of the logits' moves. Without a soft cap, each logit moves as its
// scaled product does.
double Shadow::rounding_term(const RowVector& scaled_query, const Logits& logits,
                             const Kept& kept) {
  Logits shifts(kept.size());
  for (Index slot = 0; slot < shifts.size(); ++slot) {
    shifts[slot] = key_errors_.row(kept[slot]).dot(scaled_query);
  }
  if (const double cap = attention_.softcap; cap > 0) {
    const Logits products = (keys_(kept, Eigen::all) * scaled_query.transpose()).array();
    shifts = cap * ((products + shifts) / cap).tanh() - logits(kept);
  }
  const Scores rounded_scores = softmax(logits(kept) + shifts);  // p̂
  return softmax_shift_bound(shifts.maxCoeff() - shifts.minCoeff()) *
             kept_diameter_.update(values_, kept) +
         (rounded_scores * value_errors_(kept)).sum();
}

}  // namespace scissorhands
