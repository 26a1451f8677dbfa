// Where the tokens of a call lie: in dense tensors, or in a pool of pages.
#pragma once

#include "oracle/contract/calls.hpp"
#include "oracle/contract/support.hpp"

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

/// The members that sh_attend has too mean the same here.
struct PageMap {
  struct Page {
    Index first_token = 0;  ///< counted over all rows
    Index tokens = 0;       ///< 0 in a spare page, which is all poison
    std::int32_t place = 0;
  };

  Index page_size = 0;
  Index pool_pages = 0;
  Index table_width = 0;
  std::vector<Page> pages;  ///< those that the tables name, by ascending place in the pool
  std::vector<std::int32_t> table, indptr, indices, last_page_len;
};

PageMap map_pages(const AttentionCall& call, const CacheSetup& setup, const AttendOnly& form,
                  const Paging& paging);

}  // namespace scissorhands
