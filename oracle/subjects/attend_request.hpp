// One call of attention as a message to a worker.
#pragma once

#include "oracle/subjects/pages.hpp"
#include "oracle/worker/message.hpp"

namespace scissorhands {

/// Only the pages that the tables name are sent. The worker puts them in their places.
Message attend_request(const AttentionCall& call, const CacheSetup& setup, const AttendOnly& form,
                       const PageMap& map, std::uint8_t fill);

}  // namespace scissorhands
