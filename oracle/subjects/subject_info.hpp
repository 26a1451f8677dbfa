// What a subject says of itself.
#pragma once

#include "oracle/subjects/attend_only.hpp"

namespace scissorhands {

/// What a subject says that it can take. Each list has at least one entry.
struct Support {
  std::vector<FloatType> types;
  std::vector<KvFormat> formats;
  std::vector<CountRule> counts;
  std::vector<ThresholdRule> thresholds;
  std::vector<Index> head_dims;  ///< ascending
  std::vector<Index>
      groups;  ///< ascending; or, as the one exception, empty for any up to max_group
  bool limits_head_dim = false;  ///< and `head_dims` does not merely run to the largest there is
  bool sink = true;
  Index max_group = 0;
  Index max_batch = 0;
  std::vector<std::string> tuning;  ///< "key=value" choices
  /// Only for a kernel that only attends: its largest page, or 1 for dense tensors.
  std::optional<Index> largest_page;

  /// Why `setup` is not among these, or nothing if it is.
  std::optional<std::string> objection(const CacheSetup& setup) const;
  /// True if a choice in `tuning` has the key of `option`.
  bool knows_tuning(std::string_view option) const;
};

struct SubjectInfo {
  std::string name;
  std::string device;  ///< where it runs
  std::string profile;
  std::string note;  ///< why `auto` chose this one, if it had to
  bool on_accelerator = false;
  bool checks_memory = false;
  bool has_model = false;  ///< the table of that name
  bool has_bench = false;
  bool profile_is_assumed = false;  ///< and not its own
  std::optional<AttendOnly> attend_only;
  std::string sources;  ///< of a Python file: a digest of what it has imported
  Support support;
};

/// From a worker's first message. Throws InputError if it describes no usable subject.
SubjectInfo read_greeting(const Message& hello);

/// The profile of one cache: `own`, if it has one. That may set depth and rescales, but throws
/// SubjectFault if it allows more, since reports show only the `declared` one.
std::string narrowed_profile(const std::string& declared, std::string_view own);

}  // namespace scissorhands
