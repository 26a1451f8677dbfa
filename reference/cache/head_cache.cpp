#include "reference/cache/head_cache.hpp"

#include <algorithm>

#include "reference/attention/logits.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

// Enough rows for an efficient product, and few enough for the logits to stay in the CPU's cache.
constexpr Index kLongestRun = 64;

}  // namespace

HeadCache::HeadCache(const CacheOptions& options, Index head_dim, const AttentionSpec& attention,
                     std::string label)
    : options_(options),
      kind_(&find_policy(options.policy)),
      attention_(attention),
      label_(std::move(label)),
      policy_(kind_->make(options)),
      keys_(0, head_dim),
      values_(0, head_dim) {}

HeadCache::HeadCache(const HeadCache& other)
    : options_(other.options_),
      kind_(other.kind_),
      attention_(other.attention_),
      label_(other.label_),
      policy_(other.policy_->clone()),
      steps_(other.steps_),
      positions_(other.positions_),
      keys_(other.keys_),
      values_(other.values_) {}

void HeadCache::feed(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                     MutableMatrixView out) {
  // Between evictions the held set only grows, so a run of steps is one causally masked product.
  for (Index first = 0; first < k.rows();) {
    Index run = std::min(kLongestRun, k.rows() - first);
    if (kind_->drops_tokens()) run = std::min(run, options_.budget + 1 - held());
    const Index held_before = held();
    append(k.middleRows(first, run), v.middleRows(first, run));
    MutableMatrixView run_out = out.middleRows(first, run);
    std::vector<std::vector<Index>> hidden(run);
    const Matrix attention = attend(q.middleRows(first, run), hidden, run_out);
    const bool hides = kind_->means == PolicyKind::Means::kHides;
    for (Index row = 0; row < run; ++row) {
      const std::span seen(attention.row(row).data(), held_before + row + 1);
      policy_->observe(++steps_, seen);
      if (hides) hidden[row] = policy_->hide(seen);
    }
    if (!hidden.back().empty()) attend(q.middleRows(first, run), hidden, run_out);
    if (kind_->drops_tokens() && held() > options_.budget) evict();
    first += run;
  }
}

void HeadCache::append(const MatrixView& k, const MatrixView& v) {
  const Index first = held();
  if (first + k.rows() > keys_.rows()) {
    Index rows = std::max(first + k.rows(), 2 * keys_.rows());
    if (kind_->drops_tokens()) rows = std::min(rows, options_.budget + 1);
    keys_.conservativeResize(rows, Eigen::NoChange);
    values_.conservativeResize(rows, Eigen::NoChange);
  }
  keys_.middleRows(first, k.rows()) = k;
  values_.middleRows(first, k.rows()) = v;
  for (Index row = 0; row < k.rows(); ++row) {
    for (Matrix* rows : {&keys_, &values_}) {
      if (store(std::span(rows->row(first + row).data(), k.cols()), options_.kv)) continue;
      const bool is_key = rows == &keys_;
      throw InputError("{}, step {}: a {} does not fit {}; {}", label_, steps_ + row + 1,
                       is_key ? "key" : "value", name(options_.kv),
                       (is_key ? k : v).row(row).allFinite()
                           ? "use a wider --kv, such as bf16"
                           : "it is NaN or infinite, so check the model's weights");
    }
  }
  for (Index row = 0; row < k.rows(); ++row) positions_.push_back(steps_ + row);
}

Matrix HeadCache::attend(const MatrixView& q, const std::vector<std::vector<Index>>& hidden,
                         MutableMatrixView& out) const {
  const Index dim = keys_.cols();
  const Index group = q.cols() / dim;
  Matrix mean = Matrix::Zero(q.rows(), held());
  const Index first_position = positions_[held() - q.rows()];
  for (Index head = 0; head < group; ++head) {
    const Matrix alpha =
        weights_of(attention_, q.middleCols(head * dim, dim), first_position, {keys(), positions_},
                   [&](Index row) { return std::span(hidden[row]); });
    out.middleCols(head * dim, dim).noalias() = alpha * values();
    mean += alpha / static_cast<double>(group);
  }
  return mean;
}

void HeadCache::evict() {
  const std::vector<Index> dropped = policy_->evict(steps_, positions_);
  Index kept = dropped.front();
  for (Index slot = kept; slot < held(); ++slot) {
    if (std::ranges::binary_search(dropped, slot)) continue;
    keys_.row(kept) = keys_.row(slot);
    values_.row(kept++) = values_.row(slot);
  }
  erase_slots(positions_, dropped);
}

}  // namespace scissorhands
