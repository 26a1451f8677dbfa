// The cache of one (sequence, layer, KV head). docs/cache.md defines a step.
#pragma once

#include <string>

#include "reference/attention/spec.hpp"
#include "reference/base/matrix.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {

class HeadCache {
 public:
  /// `label` names the head in errors.
  HeadCache(const CacheOptions& options, Index head_dim, const AttentionSpec& attention,
            std::string label = "head 0");

  HeadCache(const HeadCache& other);
  HeadCache& operator=(const HeadCache&) = delete;
  HeadCache(HeadCache&&) = default;
  HeadCache& operator=(HeadCache&&) = default;

  /// Takes one step for each row of k and v, [T, D], evicting on the way. q and out are
  /// [T, G·D]. The result is that of T calls with one row each.
  void feed(const MatrixView& q, const MatrixView& k, const MatrixView& v, MutableMatrixView out);

  /// The same, but it stops once the head awaits a choice. Returns the number of steps taken.
  Index advance(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                MutableMatrixView out);
  bool awaits_choice() const { return awaits_choice_; }
  bool stops_after_one_step() const { return kind_->choose && longest_run() == 1; }
  /// Has the policy choose for these heads, which are of one kind and all await it, in one call.
  static void choose_for(std::span<HeadCache* const> heads);

  const PolicyKind& kind() const { return *kind_; }
  Index steps() const { return steps_; }
  Index held() const { return std::ssize(positions_); }
  /// The positions of the tokens held, in ascending order.
  const std::vector<Index>& positions() const { return positions_; }
  /// [held, D], as stored.
  MatrixView keys() const { return keys_.topRows(held()); }
  MatrixView values() const { return values_.topRows(held()); }

 private:
  /// False once a prompt is over, since the policy then has nothing more to decide.
  bool is_watched() const { return options_.prompt == 0 || steps_ < options_.prompt; }
  bool must_drop() const;
  /// The most steps that can be taken before the policy has a say.
  Index longest_run() const;
  void take_run(const MatrixView& q, const MatrixView& k, const MatrixView& v,
                MutableMatrixView out);
  void append(const MatrixView& k, const MatrixView& v);
  /// The rows of q are the newest tokens. Returns ᾱ, [rows, held], which is zero where masked.
  Matrix attend(const MatrixView& q, const std::vector<std::vector<Index>>& hidden,
                MutableMatrixView& out) const;
  void evict();
  /// Frees the tokens that no later query can see, which changes no result.
  void drop_behind_window();
  /// `dropped` are slots, ascending.
  void drop(std::span<const Index> dropped);

  CacheOptions options_;
  const PolicyKind* kind_;
  AttentionSpec attention_;
  std::string label_;
  std::unique_ptr<Policy> policy_;
  Index steps_ = 0;
  bool awaits_choice_ = false;
  std::vector<Index> positions_;
  Matrix keys_;  // the first held() rows are in use
  Matrix values_;
};

}  // namespace scissorhands
