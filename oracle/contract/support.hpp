// What a subject says that it can take.
#pragma once

#include "oracle/abi/scissorhands_subject.h"
#include "oracle/contract/calls.hpp"
#include "oracle/contract/choice_calls.hpp"
#include "oracle/contract/roles.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

/// What a subject has declared of a feature that has a value.
struct Choices {
  bool is_declared = false;
  bool may_be_off = true;
  std::vector<double> values;  ///< the only ones that it takes; empty if it takes any

  /// Nothing stands for "off".
  bool takes(std::optional<double> value) const;
};

/// What a kernel that only attends has declared.
struct AttendOnly {
  std::vector<Index> page_sizes;  ///< the first is the usual one; none for dense tensors
  bool shuffles = true;
  bool poisons = true;

  Conventions conventions;
  Choices query_lengths, sliding_window, softcap, sink_logits, alibi;
  Index max_length = kLargestCount;
  Index max_query_length = 1;
  std::vector<Index> value_dims;  ///< ascending; empty if it is always the head dimension
  std::vector<ByteFormat> codes;
  std::vector<ScaleKind> scales;
  bool needs_codes = false;  ///< it takes no cache but an 8-bit one
  bool latent = false;
  bool strided = false;
  bool far_pages = false;
  bool takes_out = false;     ///< it writes to a guarded buffer of the worker's
  bool places_pages = false;  ///< its worker can spread the pages in use over a larger pool

  bool is_paged() const { return !page_sizes.empty(); }
  /// What it does not take of a call's rows, or nothing if it takes them all.
  std::optional<std::string> objection(const AttentionCall& call) const;
};

/// What a compression or a selection has declared.
struct ChoiceLimits {
  Index max_length = kLargestCount;  ///< of a prompt, or of a row of slots
  /// The only values that it takes, ascending; empty for any.
  std::vector<Index> observes, pools, counts;
  bool takes_infinities = false;

  /// What it does not take of a call, or nothing if it takes all of it.
  std::optional<std::string> objection(const PromptSizes& call) const;
  std::optional<std::string> objection(const SelectionCall& call) const;
};

/// With positions_in_values, this many elements of each value hold its position.
inline constexpr Index kPositionColumns = 3;

struct Support {
  /// As the subject gave it. The lists below spell out its masks and ranges.
  sh_support declared{};
  std::string policy{kDefaultPolicy};  ///< the one that it chooses tokens by

  // None of these five is empty.
  std::vector<FloatType> types;
  std::vector<KvFormat> formats;
  std::vector<CountRule> counts;
  std::vector<ThresholdRule> thresholds;
  std::vector<Index> head_dims;  ///< ascending

  bool limits_head_dim = false;  ///< if not, `head_dims` runs to the largest that there is
  std::vector<Index> groups;     ///< ascending; empty for any up to max_group
  Index max_group = 0;
  Index max_batch = 0;
  Index max_kv_heads = kLargestCount;
  std::vector<std::string> tuning;  ///< "key=value" choices
  std::optional<AttendOnly> attend_only;
  ChoiceLimits choice_limits;

  Role role() const { return role_of(policy, attend_only.has_value()); }

  /// What the subject does not take of `setup`, or nothing if it takes all of it.
  std::optional<std::string> objection(const CacheSetup& setup) const;
  /// True if a choice in `tuning` has the key of `option`.
  bool knows_tuning(std::string_view option) const;

  /// Throws InputError unless the subject can attend in a model, and `asked` is its own policy or
  /// `full`. A cache that chooses as it likes takes the budget of any policy.
  void require_policy(const std::string& asked) const;
  /// The same, and then gives `full` as a budget that `length` tokens never reach.
  CacheOptions for_subject(const CacheOptions& options, Index length) const;
};

}  // namespace scissorhands
