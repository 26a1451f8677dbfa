// How eval, and a merge of its shards, show a sweep.
#pragma once

#include "oracle/cli/command.hpp"
#include "oracle/quality/sweep.hpp"

namespace scissorhands {

Option max_loss_option();
std::optional<double> read_max_loss(const Invocation& call);

/// Prints it with `more`. Under --out it writes a CSV file and a plot against memory if there are
/// several runs, and by depth for the task needle.
void show(Invocation& call, const Sweep& sweep, const JsonMembers& more);

}  // namespace scissorhands
