// Keeps a standard stream that is closed or broken from ending a run or damaging its files.
#pragma once

#include <string>

namespace scissorhands {

/// Call this before any file is opened. A write to a closed standard output, or to a pipe that has
/// lost its reader, then fails as one to a full disk does.
void guard_standard_streams();

/// The message for a write to standard output that has just failed.
std::string describe_output_failure();

}  // namespace scissorhands
