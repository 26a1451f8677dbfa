#include "reference/transformer/head.hpp"

#include <algorithm>
#include <limits>

#include "reference/base/errors.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/layers.hpp"
#include "reference/transformer/rows.hpp"
#include "reference/vectors/kernels.hpp"

namespace scissorhands {
namespace {

constexpr Index kVocabularySlice = 1536;

void require_finite(bool finite) {
  if (!finite) throw InputError("the logits are NaN or infinite; check the model's weights");
}

/// The logits of `count` tokens of the vocabulary, from `first` on.
Matrix logits_of_slice(const Checkpoint& model, const Matrix& hidden, Index first, Index count) {
  Matrix slice = linear(hidden, {.weight = model.head.middle_rows(first, count)});
  if (const double cap = model.config.logit_softcap; cap > 0) {
    for_each_row(slice.rows(),
                 [&](Index row) { slice.row(row) = cap * (slice.row(row).array() / cap).tanh(); });
  }
  return slice;
}

/// A softmax over the logits that have gone by.
struct Running {
  double largest = std::numeric_limits<double>::lowest();
  double sum = 0;  // of exp(logit − largest)
  double chosen = 0;
  Token top = 0;
  double rescale = 1;  // what the latest slice did to the earlier sum
  double gap = 0;      // Σ exp(first run's logit − its largest)·(its logit − this one)

  /// Returns the slice's exponentials.
  RowVector add(const Eigen::Ref<const RowVector>& slice, Index first, Token target) {
    const VectorKernels& kernels = vector_kernels();
    const double peak = std::max(largest, kernels.largest(slice.data(), slice.size()));
    if (peak > largest) {
      top =
          static_cast<Token>(first + (std::find(slice.begin(), slice.end(), peak) - slice.begin()));
    }
    RowVector weights = slice;
    rescale = std::exp(largest - peak);
    sum = sum * rescale + kernels.exponentiate(weights.data(), weights.size(), peak);
    largest = peak;
    if (target >= first && target - first < slice.size()) chosen = slice[target - first];
    return weights;
  }

  double log_sum() const { return largest + std::log(sum); }
};

Predictions finish(const std::vector<Running>& own, const std::vector<Running>& base) {
  const Index rows = std::ssize(own);
  Predictions result{Eigen::VectorXd(rows), Eigen::VectorXd(rows), std::vector<Token>(rows)};
  for (Index row = 0; row < rows; ++row) {
    result.log_probability[row] = own[row].chosen - own[row].largest - std::log(own[row].sum);
    result.divergence[row] =
        own[row].gap / base[row].sum + (own[row].log_sum() - base[row].log_sum());
    result.top[row] = own[row].top;
  }
  require_finite(result.log_probability.allFinite());
  return result;
}

}  // namespace

Matrix logits(const Checkpoint& model, const Matrix& hidden) {
  Matrix all = logits_of_slice(model, hidden, 0, model.head.rows);
  require_finite(all.allFinite());
  return all;
}

std::vector<Predictions> predict(const Checkpoint& model, std::span<const Matrix> hidden,
                                 std::span<const Token> targets) {
  require_in_vocabulary(model.config, targets);
  const Index rows = std::ssize(targets);
  std::vector<std::vector<Running>> runs(hidden.size(), std::vector<Running>(rows));
  for (Index first = 0; first < model.head.rows; first += kVocabularySlice) {
    const Index count = std::min(kVocabularySlice, model.head.rows - first);
    const Matrix base = logits_of_slice(model, hidden[0], first, count);
    Matrix weights(hidden.size() > 1 ? rows : 0, count);
    for_each_row(rows, [&](Index row) {
      const RowVector own = runs[0][row].add(base.row(row), first, targets[row]);
      if (hidden.size() > 1) weights.row(row) = own;
    });
    for (std::size_t run = 1; run < hidden.size(); ++run) {
      const Matrix slice = logits_of_slice(model, hidden[run], first, count);
      for_each_row(rows, [&](Index row) {
        Running& own = runs[run][row];
        own.add(slice.row(row), first, targets[row]);
        own.gap =
            own.gap * runs[0][row].rescale + weights.row(row).dot(base.row(row) - slice.row(row));
      });
    }
  }
  std::vector<Predictions> all;
  all.reserve(runs.size());
  for (const std::vector<Running>& run : runs) all.push_back(finish(run, runs[0]));
  return all;
}

Eigen::VectorXd log_probabilities(const Checkpoint& model, const Matrix& hidden,
                                  std::span<const Token> targets) {
  return predict(model, {&hidden, 1}, targets)[0].log_probability;
}

}  // namespace scissorhands
