#include "oracle/compare/drift.hpp"

#include <algorithm>

#include "reference/attention/logits.hpp"
#include "reference/base/parallel.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

namespace scissorhands {
namespace {

RowVector log_softmax(const RowVector& logits) {
  const auto shifted = logits.array() - logits.maxCoeff();
  return shifted - std::log(shifted.exp().sum());
}

Index first_largest(const RowVector& x) { return std::max_element(x.begin(), x.end()) - x.begin(); }

}  // namespace

/// Has no policy: after each call it keeps what the subject says that it holds.
class DriftMeter::FollowingAttention final : public Attention {
 public:
  FollowingAttention(const ModelConfig& config, KvFormat format)
      : config_(config), format_(format), heads_(config.layers * config.heads.kv_heads) {}

  void set_calls(std::span<const ModelCall> calls, Index first_position) {
    calls_ = calls;
    first_position_ = first_position;
  }

  Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) override {
    const HeadShape& shape = config_.heads;
    const AttentionSpec attention = attention_of(config_, layer);
    const Index dim = shape.head_dim;
    Matrix out(q.rows(), q.cols());
    parallel_for(shape.kv_heads, [&](Index kv_head) {
      Head& head = heads_[layer * shape.kv_heads + kv_head];
      Index row = 0;
      for (const ModelCall& call : calls_) {
        for (const Index end = row + std::ssize(call.feed.ids); row < end; ++row) {
          head.positions.push_back(first_position_ + row);
          append_stored(head.keys, k.row(row).segment(kv_head * dim, dim));
          append_stored(head.values, v.row(row).segment(kv_head * dim, dim));
          for (Index h = kv_head * shape.group(); h < (kv_head + 1) * shape.group(); ++h) {
            out.row(row).segment(h * dim, dim) =
                weigh(head, attention, q.row(row).segment(h * dim, dim));
          }
        }
        keep(head, call.response.layers[layer].held[kv_head]);
      }
    });
    return out;
  }

 private:
  struct Head {
    std::vector<Index> positions;
    std::vector<double> keys, values;  // [held, D]
  };

  void append_stored(std::vector<double>& rows, RowVector row) const {
    const std::span<double> numbers(row.data(), row.size());
    if (!store(numbers, format_)) {
      throw Unsupported("one of the reference's keys or values does not fit the cache's format");
    }
    append(rows, numbers);
  }

  /// The attention of the newest token's query.
  static RowVector weigh(const Head& head, const AttentionSpec& attention, const RowVector& query) {
    const auto view = [&](const std::vector<double>& rows) {
      return Matrix::Map(rows.data(), std::ssize(head.positions), query.size());
    };
    const RowVector logits =
        logits_of(attention, query, head.positions.back(), {view(head.keys), head.positions},
                  ProductOrder::kScaleFirstKeyByKey)
            .transpose();
    const RowVector weights = log_softmax(logits).array().exp();
    RowVector sum = RowVector::Zero(query.size());
    for (Index i = 0; i < weights.size(); ++i) sum += weights[i] * view(head.values).row(i);
    return sum;
  }

  void keep(Head& head, std::vector<Index> held) const {
    if (held.size() == head.positions.size()) return;
    std::ranges::sort(held);
    std::vector<Index> dropped;
    for (Index slot = 0; slot < std::ssize(head.positions); ++slot) {
      if (!std::ranges::binary_search(held, head.positions[slot])) dropped.push_back(slot);
    }
    erase_slots(head.positions, dropped);
    erase_rows(head.keys, dropped, config_.heads.head_dim);
    erase_rows(head.values, dropped, config_.heads.head_dim);
  }

  const ModelConfig& config_;
  KvFormat format_;
  std::vector<Head> heads_;
  std::span<const ModelCall> calls_;
  Index first_position_ = 0;
};

DriftMeter::DriftMeter(const Checkpoint& model, KvFormat format)
    : model_(model), attention_(std::make_unique<FollowingAttention>(model.config, format)) {}

DriftMeter::~DriftMeter() = default;

void DriftMeter::follow(std::span<const ModelCall> calls, Drift& drift) {
  std::vector<Token> ids, targets;
  for (const ModelCall& call : calls) {
    ids.insert(ids.end(), call.feed.ids.begin(), call.feed.ids.end());
    targets.insert(targets.end(), call.feed.targets.begin(), call.feed.targets.end());
  }
  attention_->set_calls(calls, steps_);
  const Matrix ours = logits(model_, forward(model_, ids, steps_, *attention_));
  const Matrix theirs = tap_values(calls, {0, Stage::kLogits});
  steps_ += ours.rows();

  drift.steps += ours.rows();
  drift.largest_logit_error =
      std::max(drift.largest_logit_error, (ours - theirs).cwiseAbs().maxCoeff());
  for (Index row = 0; row < ours.rows(); ++row) {
    const RowVector expected = log_softmax(ours.row(row));
    drift.total_kl +=
        (expected.array().exp() * (expected - log_softmax(theirs.row(row))).array()).sum();
    if (first_largest(expected) == first_largest(theirs.row(row))) ++drift.same_top;
    if (targets[row] >= 0) drift.followed += {1, -expected[targets[row]]};
  }
}

}  // namespace scissorhands
