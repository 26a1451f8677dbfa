#include "reference/cache/head_cache.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "reference/attention/logits.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/held_tokens.hpp"
#include "reference/vectors/product.hpp"

namespace scissorhands {
namespace {

// Enough rows for an efficient product, and few enough for the logits to stay in the CPU's cache.
constexpr Index kLongestRun = 64;

}  // namespace

HeadCache::HeadCache(const CacheOptions& options, Index head_dim, const AttentionSpec& attention,
                     std::string label)
    : options_(options),
      kind_(&options.kind()),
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
      awaits_choice_(other.awaits_choice_),
      positions_(other.positions_),
      keys_(other.keys_),
      values_(other.values_) {}

void HeadCache::feed(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                     MutableMatrixView out) {
  for (Index left = k.rows(); left > 0;) {
    left -=
        advance(q.bottomRows(left), k.bottomRows(left), v.bottomRows(left), out.bottomRows(left));
    if (awaits_choice_) choose_for(std::array{this});
  }
}

Index HeadCache::advance(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                         MutableMatrixView out) {
  Index first = 0;
  while (first < k.rows() && !awaits_choice_) {
    const Index run = std::min(longest_run(), k.rows() - first);
    const bool is_asked_anyway = kind_->chooses_at_every_step && is_watched();
    take_run(q.middleRows(first, run), k.middleRows(first, run), v.middleRows(first, run),
             out.middleRows(first, run));
    first += run;
    if (kind_->choose) {
      awaits_choice_ = is_asked_anyway || must_drop();
    } else if (must_drop()) {
      evict();
    } else if (!kind_->has_budget()) {
      drop_behind_window();
    }
  }
  return first;
}

void HeadCache::choose_for(std::span<HeadCache* const> heads) {
  std::vector<HeldTokens> shown;
  shown.reserve(heads.size());
  for (const HeadCache* head : heads) {
    shown.push_back({head->policy_.get(), &head->options_, head->steps_, head->must_drop(),
                     head->positions_, head->keys(), head->values()});
  }
  const std::vector<std::vector<Index>> dropped = heads.front()->kind_->choose(shown);
  for (std::size_t i = 0; i < heads.size(); ++i) {
    heads[i]->drop(dropped[i]);
    heads[i]->awaits_choice_ = false;
  }
}

bool HeadCache::must_drop() const {
  return kind_->drops_tokens() && held() > options_.budget &&
         (options_.prompt == 0 || steps_ == options_.prompt);
}

Index HeadCache::longest_run() const {
  if (!is_watched()) return kLongestRun;
  if (kind_->chooses_at_every_step) return 1;
  if (options_.prompt > 0) return std::min(kLongestRun, options_.prompt - steps_);
  return kind_->drops_tokens() ? std::min(kLongestRun, options_.budget + 1 - held()) : kLongestRun;
}

// Between evictions the held set only grows, so a run of steps is one causally masked product.
void HeadCache::take_run(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                         MutableMatrixView out) {
  const Index held_before = held();
  const bool watched = is_watched();
  const bool hides = kind_->means == PolicyKind::Means::kHides && steps_ >= options_.prompt;
  append(k, v);
  std::vector<std::vector<Index>> hidden(k.rows());
  const Matrix attention = attend(q, hidden, out);
  for (Index row = 0; row < k.rows(); ++row) {
    const std::span seen(attention.row(row).data(), held_before + row + 1);
    ++steps_;
    if (watched) policy_->observe(steps_, seen);
    // The tokens that follow a prompt are never hidden, as other policies never drop them.
    if (hides) hidden[row] = policy_->hide(watched ? seen : seen.first(options_.prompt));
  }
  if (!hidden.back().empty()) attend(q, hidden, out);
}

void HeadCache::append(const MatrixView& k, const MatrixView& v) {
  const Index first = held();
  if (first + k.rows() > keys_.rows()) {
    Index rows = std::max(first + k.rows(), 2 * keys_.rows());
    if (kind_->drops_tokens() && options_.prompt == 0) rows = std::min(rows, options_.budget + 1);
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
  Matrix mean;
  const Index first_position = positions_[held() - q.rows()];
  for (Index head = 0; head < group; ++head) {
    Matrix alpha =
        weights_of(attention_, q.middleCols(head * dim, dim), first_position, {keys(), positions_},
                   [&](Index row) { return std::span(hidden[row]); });
    auto own = out.middleCols(head * dim, dim);
    multiply_views(alpha, values().transpose(), own);
    if (head == 0) {
      mean = std::move(alpha);
    } else {
      mean += alpha;
    }
  }
  if (group > 1) mean /= static_cast<double>(group);
  return mean;
}

void HeadCache::evict() {
  if (options_.prompt == 0) return drop(policy_->evict(steps_, positions_));
  // Nothing has been dropped before, so each token's slot is its position.
  std::vector<Index> kept = positions_;
  while (std::ssize(kept) > options_.budget) erase_slots(kept, policy_->evict(steps_, kept));
  std::vector<Index> dropped;
  std::ranges::set_difference(positions_, kept, std::back_inserter(dropped));
  drop(dropped);
}

// This waits until there are many such tokens, since dropping moves all the others.
void HeadCache::drop_behind_window() {
  const Index behind = visible_slots(attention_, steps_, positions_).first;
  if (behind >= kLongestRun) drop(consecutive(0, behind));
}

void HeadCache::drop(std::span<const Index> dropped) {
  if (dropped.empty()) return;
  Index kept = dropped.front();
  for (Index slot = kept; slot < held(); ++slot) {
    if (std::ranges::binary_search(dropped, slot)) continue;
    keys_.row(kept) = keys_.row(slot);
    values_.row(kept++) = values_.row(slot);
  }
  erase_slots(positions_, dropped);
}

}  // namespace scissorhands
