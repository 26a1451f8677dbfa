// A results file: a header, and then one line of JSON for each unit as soon as it is finished.
// docs/long-runs.md gives the format.
#pragma once

#include <chrono>
#include <map>

#include "oracle/runs/shard.hpp"
#include "reference/base/json.hpp"
#include "reference/base/json_writer.hpp"

namespace scissorhands {

struct RunHeader {
  std::string command;
  std::string fingerprint;
  Index units = 0;  ///< in all shards together
  Shard shard;
  std::string weights;  ///< the digest of the model's weights, or empty if there is none
};

using Units = std::map<Index, JsonValue>;

struct Results {
  Path path;
  RunHeader header;
  JsonValue plan;     ///< what the command needs to sum the units up
  JsonValue options;  ///< as the run was given them
  Units units;
  bool first_line_has_weights = false;        ///< if not, each unit that is added has the digest
  bool has_units_of_unknown_weights = false;  ///< no digest was recorded for some of them
};

/// A last line that was cut short is left out.
Results read_results(const Path& path);

/// The units of all `files`. Throws InputError for files of different runs, or missing shards.
Results join_shards(const std::vector<Path>& files);

/// Throws an InputError that names the shards which lack any of the units below `end`.
void require_units(const Results& joined, Index end);

class Journal {
 public:
  /// Goes on with the file if it is of this run and shard. Throws InputError, and leaves it as it
  /// is, if it is anything else or another process is writing it.
  Journal(const Path& path, const RunHeader& header, const Json& plan, const Json& options);

  const Path& path() const { return path_; }
  /// The units that the file already had when it was opened.
  const Units& earlier() const { return earlier_; }
  /// Whether some of those came without a digest, so that other weights may have made them.
  bool has_units_of_unknown_weights() const { return has_units_of_unknown_weights_; }
  void add(Index unit, JsonMembers members);

 private:
  void append(const Json& line);

  Path path_;
  Descriptor file_;
  Units earlier_;
  bool has_units_of_unknown_weights_ = false;
  std::string weights_in_units_;  // the digest, if the first line has none
  std::chrono::steady_clock::time_point synced_;
};

}  // namespace scissorhands
