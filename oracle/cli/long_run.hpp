// What eval, check and merge share: shards, the results file, and showing a sweep.
#pragma once

#include "oracle/cli/command.hpp"
#include "oracle/runs/fingerprint.hpp"
#include "oracle/runs/journal.hpp"
#include "oracle/studies/sweep.hpp"

namespace scissorhands {

/// --shard and --results.
Options long_run_options();

/// Keeps each finished unit on disk. Without --shard or --results, the file lies under
/// --out and lasts only until the run has finished.
class LongRun {
 public:
  /// On request, it keeps nothing without --shard or --results.
  enum class Resume { kAlways, kOnRequest };

  /// `fingerprint` has all that decides the numbers, beside `plan`.
  LongRun(Invocation& call, const std::string& command, Fingerprint fingerprint, Index units,
          const Json& plan, Resume resume = Resume::kAlways);

  const Shard& shard() const { return shard_; }
  /// With --shard or --results.
  const Path& path() const { return journal_->path(); }
  /// The record of a unit that an earlier run finished, or null.
  const JsonValue* earlier(Index unit) const;
  void add(Index unit, const JsonMembers& record);
  /// The keys `shard` and `results`.
  JsonMembers place() const;
  /// Once the report is out.
  void finish();

 private:
  Invocation& call_;
  Shard shard_;
  bool kept_;
  std::vector<Path> new_folders_;  // innermost first
  std::optional<Journal> journal_;
};

Option max_loss_option();
std::optional<double> read_max_loss(const Invocation& call);

/// Prints it with `more`, and if it has several runs writes its CSV and plot under --out.
void show(Invocation& call, const Sweep& sweep, const JsonMembers& more);

}  // namespace scissorhands
