// Keys and values as a kernel that only attends takes them: dense, or in a pool of pages.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/support.hpp"
#include "oracle/worker/message.hpp"

namespace scissorhands {

struct Paging {
  Index page_size = 0;  ///< in slots; 0 for dense tensors, with one long page for each row
  std::optional<std::uint64_t> shuffle;  ///< the seed of the pages' order, if they are shuffled
  std::uint8_t fill = 0;                 ///< the byte in every slot that holds no token
};

/// A case picks its page size as it would a tuning option, from these.
std::vector<std::string> page_size_choices(const AttendOnly& form);
/// Takes that option out of the setup, since it is not the subject's own. Throws Unsupported for a
/// size that is not listed.
Paging take_paging(const AttendOnly& form, CacheSetup& setup);

/// The request for one call.
Message attend_request(const AttentionCall& call, const CacheSetup& setup, const Paging& paging);

}  // namespace scissorhands
