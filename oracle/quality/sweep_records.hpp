// The plan and the units of an eval, as a results file holds them.
#pragma once

#include "oracle/quality/sweep.hpp"
#include "oracle/runs/journal.hpp"

namespace scissorhands {

Json record_of(const SweepPlan& plan);
JsonMembers record_of(const SweepUnit& unit);
SweepUnit read_unit(const JsonValue& record, const SweepPlan& plan);
/// The sweep that one run would have given, from all of its shards.
Sweep sweep_of(const Results& joined);

}  // namespace scissorhands
