// Reading a trace. docs/traces.md defines the file.
#pragma once

#include "oracle/contract/trace.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {

Trace read_trace(const Path& path);

}  // namespace scissorhands
