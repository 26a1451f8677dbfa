// The worker's side of the tables "compress" and "select".
#pragma once

#include "oracle/worker/plugin_calls.hpp"

namespace scissorhands {

/// These add what the table declares to a greeting.
void describe_compress_table(const sh_compress_table& table, Message& hello);
void describe_select_table(const sh_select_table& table, Message& hello);

/// These make the call that `request` describes, and return the answer.
Message call_compress(const sh_compress_table& table, const sh_cache_config& config,
                      const Message& request);
Message call_select(const sh_select_table& table, const sh_cache_config& config,
                    const Message& request);

}  // namespace scissorhands
