// The worker's side of the table "attend".
#pragma once

#include "oracle/worker/plugin_calls.hpp"

namespace scissorhands {

/// Adds what the table declares to a greeting.
void describe_attend_table(const sh_attend_table& table, Message& hello);

/// Makes the call that `request` describes, and returns the answer.
Message call_attend(const sh_attend_table& table, const sh_cache_config& config,
                    const Message& request);

}  // namespace scissorhands
