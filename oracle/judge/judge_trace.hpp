// The verdict on a recorded run.
#pragma once

#include "oracle/contract/outcome.hpp"
#include "oracle/contract/trace.hpp"

namespace scissorhands {

Outcome judge_trace(const Trace& trace, const Progress& progress = no_progress);

}  // namespace scissorhands
