// Keeping the case that a subject has failed.
#pragma once

#include "oracle/cases/check.hpp"
#include "oracle/cli/command.hpp"

namespace scissorhands {

/// Saves it under --out. A folder that cannot be written costs a warning, and not the verdict.
void save(Invocation& call, std::optional<Counterexample>& example);

}  // namespace scissorhands
