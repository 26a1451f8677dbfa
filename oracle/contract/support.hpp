// What a subject says that it can take.
#pragma once

#include "oracle/abi/scissorhands_subject.h"
#include "oracle/contract/setup.hpp"

namespace scissorhands {

/// How a kernel that only attends wants its keys and values.
struct AttendOnly {
  std::vector<Index> page_sizes;  ///< the first is the usual one; none for dense tensors
  bool shuffles = true;
  bool poisons = true;
};

struct Support {
  /// As the subject gave it. The lists below spell out its masks and ranges.
  sh_support declared{};
  std::string policy = "scissorhands";  ///< the one that a whole cache evicts by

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
  std::vector<std::string> tuning;  ///< "key=value" choices
  std::optional<AttendOnly> attend_only;

  /// What the subject does not take of `setup`, or nothing if it takes all of it.
  std::optional<std::string> objection(const CacheSetup& setup) const;
  /// True if a choice in `tuning` has the key of `option`.
  bool knows_tuning(std::string_view option) const;

  /// Throws InputError unless `asked` is the subject's own policy or `full`.
  void require_policy(const std::string& asked) const;
  /// The same, and then gives `full` as a budget that `length` tokens never reach.
  CacheOptions for_subject(const CacheOptions& options, Index length) const;
};

}  // namespace scissorhands
