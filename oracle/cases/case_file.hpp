// Saved cases. docs/traces.md defines the file.
#pragma once

#include "oracle/cases/case.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {

/// Names the file after its contents, so that no other case is overwritten. Returns its path.
Path save_case(const Case& test, const Path& folder);

Case load_case(const Path& path);

}  // namespace scissorhands
