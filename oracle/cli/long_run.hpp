// The flags and the results file of a run that can be resumed, or split into shards.
#pragma once

#include "oracle/cli/command.hpp"
#include "oracle/runs/fingerprint.hpp"
#include "oracle/runs/journal.hpp"

namespace scissorhands {

/// --shard and --results.
Options long_run_options();

/// Keeps each finished unit on disk. Without --shard or --results, the file lies under
/// --out and lasts only until the run has finished.
class LongRun {
 public:
  /// With kOnRequest, nothing is kept unless --shard or --results is given.
  enum class Resume { kAlways, kOnRequest };

  /// `fingerprint` has all that decides the numbers, beside `plan`.
  LongRun(Invocation& call, const std::string& command, Fingerprint fingerprint, Index units,
          const Json& plan, Resume resume = Resume::kAlways);

  const Shard& shard() const { return shard_; }
  /// The results file. There is one to ask for only with --shard or --results.
  const Path& path() const { return journal_->path(); }
  /// The record of a unit that an earlier run finished, or null.
  const JsonValue* earlier(Index unit) const;
  void add(Index unit, const JsonMembers& record);
  /// The keys `shard` and `results`.
  JsonMembers place() const;
  /// Call this once the report is out. It removes a file that nobody asked to keep, unless the
  /// report could not be printed.
  void finish();

 private:
  Invocation& call_;
  Shard shard_;
  bool kept_;
  std::vector<Path> new_folders_;  // innermost first
  std::optional<Journal> journal_;
};

}  // namespace scissorhands
