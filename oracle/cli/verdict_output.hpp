// How a command that has a verdict ends.
#pragma once

#include "oracle/cli/command.hpp"

namespace scissorhands {

/// 0 for a pass or a measurement, 1 for a failure, and 3 if nothing was judged.
Exit exit_of(const Section& section);

Option junit_option();
/// Prints the verdict, writes --junit if that was given, and returns the exit code.
Exit conclude(Invocation& call, const Section& section, std::string_view test);

}  // namespace scissorhands
