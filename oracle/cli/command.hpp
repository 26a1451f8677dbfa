// A command as plain data, and its arguments once they are read.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "oracle/report/progress_bar.hpp"
#include "oracle/report/section.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

enum class Exit { kDone = 0, kFailed = 1, kBadInput = 2, kNotRun = 3 };

struct Option {
  std::string name;
  std::string value;  ///< what to call its value in the help; empty for a flag
  std::string help;
  std::optional<std::string> fallback;
};
using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

/// --out. `what` ends the sentence "where ...".
Option out_option(const std::string& what);

class Invocation;

struct Command {
  std::string name;
  std::string summary;
  /// What to call its positional argument. "FILES..." takes many, and "-- WORDS..." takes all that
  /// follows those dashes as it is.
  std::string operand;
  Options options;
  std::string example;
  Exit (*run)(Invocation&);
};

/// One run of a command: what was asked, and where the answer goes.
class Invocation {
 public:
  /// Throws InputError for wrong usage.
  Invocation(const Command& command, const std::vector<std::string>& arguments);

  bool has(const std::string& option) const { return values_.contains(option); }
  /// Whether the user typed it. `has` is also true of a default.
  bool was_given(const std::string& option) const { return given_.contains(option); }
  /// Warns, once, that a typed option changes nothing. `reason` ends "--NAME has no effect: ...".
  void warn_if_given(const std::string& option, std::string_view reason) const;
  /// These throw InputError if the option is missing or malformed.
  const std::string& text(const std::string& option) const;
  Index integer(const std::string& option, Index least, Index most = kLargestCount) const;
  std::optional<Index> optional_integer(const std::string& option, Index least) const;
  double real(const std::string& option) const;
  const std::string& operand() const { return operands().front(); }
  const std::vector<std::string>& operands() const;
  std::uint64_t seed() const;

  /// Sets a default that depends on other options or on the model, so that the result records it.
  void default_to(const std::string& option, const std::string& value) {
    values_.try_emplace(option, value);
  }

  Progress progress() { return bar_.callback(); }
  /// Writes a line to standard error.
  void note(std::string_view message) const;
  /// Writes to standard output, unless --json was given. If that fails, a command that may have
  /// files to write or a verdict to give goes on, and any other ends with an InputError.
  void print(std::string_view text);
  /// With --json, prints `members` with the version, options and seed.
  void print_json(JsonMembers members);
  /// Prints the section as text, or with --json as JSON.
  void print(const Section& section);

  /// Why standard output could not be written, if it could not.
  const std::optional<std::string>& output_failure() const { return output_failure_; }

  /// Every option with its value, whether the user gave it or it is a default.
  Json options() const;
  /// The version and the command line, for the foot of a report.
  std::string provenance() const;

 private:
  void write_output(std::string_view text);

  const Command& command_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> operands_;
  std::set<std::string> given_;
  mutable std::set<std::string> warned_of_;
  mutable ProgressBar bar_;
  std::optional<std::string> output_failure_;
  bool prints_to_errors_ = false;  // in place of a standard output that failed
};

std::string help_of(const Command& command);

}  // namespace scissorhands
