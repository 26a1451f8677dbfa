// The product's own files, found from where the running program lies.
#pragma once

#include <cerrno>
#include <string_view>

#include "reference/base/files.hpp"

namespace scissorhands {

std::string_view version();
/// What was typed to start this program, for commands that are printed to be typed again.
inline std::string_view typed_name() { return program_invocation_name; }

/// The worker, or a built-in subject.
Path library_file(std::string_view name);
/// The sample text, or the demo model.
Path data_file(std::string_view name);

}  // namespace scissorhands
