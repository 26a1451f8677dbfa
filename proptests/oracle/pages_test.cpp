// Where a call's tokens lie in memory: pages, pools and strides.
#include <algorithm>

#include "oracle/subjects/pages.hpp"
#include "oracle/subjects/strides.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {
namespace {

/// Two rows of 10 and 7 tokens of one number each, in pages of 2. They begin with the same five.
struct Pool {
  CacheSetup setup{.batch = 2};
  AttendOnly form{.page_sizes = {2}, .far_pages = true, .places_pages = true};
  AttentionCall call{.lengths = {10, 7},
                     .query_lengths = {1, 1},
                     .k = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 16, 17},
                     .v = std::vector<double>(17)};

  PageMap map() const { return map_pages(call, setup, form, {.page_size = 2, .shuffle = 0}); }

  /// A row's keys as a kernel finds them through the table, with 0 for poison.
  std::vector<double> keys_of(Index row) const {
    const PageMap pages = map();
    return map_each(consecutive(0, call.lengths[row]), [&](Index token) {
      const auto page = std::ranges::find(
          pages.pages, pages.table[row * pages.table_width + token / 2], &PageMap::Page::place);
      return token % 2 < page->tokens ? call.k[page->first_token + token % 2] : 0;
    });
  }
};

TEST(Pages, RowsShareTheFullPagesOfACommonPrefixOnlyIfAsked) {
  Pool pool;
  EXPECT_EQ(pool.map().pool_pages, 5 + 4 + 2);
  pool.setup.placement.shares_pages = 1;
  EXPECT_EQ(pool.map().pool_pages, 5 + 2 + 2);
  EXPECT_EQ(pool.keys_of(0), (std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}));
  EXPECT_EQ(pool.keys_of(1), (std::vector<double>{1, 2, 3, 4, 5, 16, 17}));
}

TEST(Pages, OnlyThoseBeforeEveryQuerysWindowAreFreed) {
  Pool pool;
  pool.setup.attention.sliding_window = 3;
  EXPECT_EQ(pool.keys_of(0), (std::vector<double>{0, 0, 0, 0, 0, 0, 7, 8, 9, 10}));
  pool.call.query_lengths[0] = 4;
  EXPECT_EQ(pool.keys_of(0), (std::vector<double>{0, 0, 0, 0, 5, 6, 7, 8, 9, 10}));
}

TEST(Pages, InRunsOnlyAFewAreOutOfOrder) {
  Pool pool;
  pool.call = {.lengths = {600}, .query_lengths = {1}};
  const auto breaks = [&] {
    const std::vector<std::int32_t> pages = pool.map().indices;
    return std::ranges::count_if(consecutive(1, 299),
                                 [&](Index i) { return pages[i] != pages[i - 1] + 1; });
  };
  EXPECT_GT(breaks(), 280);
  pool.setup.placement.page_runs = 1;
  EXPECT_GT(breaks(), 0);
  EXPECT_LE(breaks(), 16);
}

TEST(Pages, AWideTableHasTheSameShapeInEveryCall) {
  Pool pool;
  pool.setup.options.budget = 99;
  pool.setup.placement.table_slack = 10;
  EXPECT_EQ(pool.map().table_width, 50 + 1 + 10);
}

TEST(Pages, AFarPoolHasAPageInUsePastItsPowerOfTwoOnlyIfThatIsDeclared) {
  Pool pool;
  pool.setup.heads.head_dim = 64;
  pool.setup.placement.far_exponent = 32;
  EXPECT_GT(Index{std::ranges::max(pool.map().indices)} * 2 * 64, Index{1} << 32);
  EXPECT_EQ(pool.map().pages.size(), 11U);
  pool.form.far_pages = false;
  EXPECT_EQ(pool.map().pool_pages, 11);
}

TEST(Pages, AWorkerOfTheFirstReleaseGetsAPoolWithNoGaps) {
  Pool pool;
  pool.setup.placement.pool_pages = 300;
  EXPECT_EQ(pool.map().pool_pages, 300);
  pool.form = {.page_sizes = {2}};
  EXPECT_EQ(pool.map().pool_pages, 11);
}

TEST(Strides, DifferButNeverOverlapAndKeepRowsAligned) {
  constexpr Index kDim = 24;
  std::set<std::vector<Index>> seen;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::vector<Index> strides = draw_strides({2, 3, 4}, kDim, {seed});
    seen.insert(strides);
    std::vector<Index> starts = map_each(consecutive(0, 24), [&](Index row) {
      return row / 12 * strides[0] + row / 4 % 3 * strides[1] + row % 4 * strides[2];
    });
    std::ranges::sort(starts);
    for (std::size_t i = 1; i < starts.size(); ++i) {
      EXPECT_GE(starts[i] - starts[i - 1], kDim);
      EXPECT_EQ(starts[i] % 8, 0);
    }
  }
  EXPECT_GT(seen.size(), 50U);
}

}  // namespace
}  // namespace scissorhands
