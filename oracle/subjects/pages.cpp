#include "oracle/subjects/pages.hpp"

#include <algorithm>
#include <map>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

using Integers = std::vector<std::int32_t>;

// A read past the end of the longest row must meet poison, and not the next row.
constexpr Index kSpareSlots = 1;
constexpr Index kSparePages = 2;
constexpr std::int32_t kFreed = -1;

/// Not std::shuffle, which differs between standard libraries: a saved case must repeat exactly.
void shuffle(Integers& pages, Random random) {
  for (Index i = std::ssize(pages) - 1; i > 0; --i) std::swap(pages[i], pages[random.below(i + 1)]);
}

/// As in a pool that was handed out in order, and in which a few pages have since been replaced.
void displace_some(Integers& pages, Random random) {
  constexpr Index kPagesForEachSwap = 100;
  for (Index i = 0; i <= std::ssize(pages) / kPagesForEachSwap; ++i) {
    const Index first = random.below(std::ssize(pages));
    std::swap(pages[first], pages[random.below(std::ssize(pages))]);
  }
}

constexpr std::string_view kPageSizeKey = "page_size=";

Index take_page_size(const std::vector<Index>& sizes, std::vector<std::string>& tuning) {
  if (sizes.empty()) return 0;
  const auto asked = std::ranges::find_if(
      tuning, [](const std::string& option) { return option.starts_with(kPageSizeKey); });
  if (asked == tuning.end()) return sizes.front();
  const Index size = parse_integer(asked->substr(kPageSizeKey.size()), "page_size", 1);
  if (std::ranges::count(sizes, size) == 0)
    throw Unsupported("the subject does not take " + *asked);
  tuning.erase(asked);
  return size;
}

std::int32_t last_page_length(Index length, Index page_size) {
  return static_cast<std::int32_t>(length == 0 ? 0 : (length - 1) % page_size + 1);
}

PageMap map_dense_rows(const AttentionCall& call, Index slots) {
  PageMap map{.page_size = slots, .pool_pages = call.rows(), .table_width = 1, .indptr = {0}};
  const std::vector<Index> starts = starts_of(call.lengths);
  for (std::int32_t row = 0; row < call.rows(); ++row) {
    map.pages.push_back({starts[row], call.lengths[row], row});
    map.table.push_back(row);
    if (call.lengths[row] > 0) map.indices.push_back(row);
    map.indptr.push_back(static_cast<std::int32_t>(map.indices.size()));
    map.last_page_len.push_back(call.lengths[row]);
  }
  return map;
}

/// The tokens are counted over all rows.
bool are_same_tokens(const AttentionCall& call, const CacheSetup& setup, Index first, Index other,
                     Index count) {
  const auto agree = [&](const std::vector<double>& tensor) {
    const Index width = std::ssize(tensor) / call.tokens();
    return std::equal(&tensor[first * width], &tensor[first * width] + count * width,
                      &tensor[other * width]);
  };
  const bool has_own_scales = setup.features.codes && setup.features.scales == ScaleKind::kToken;
  return agree(call.k) && agree(call.v) &&
         (!has_own_scales || (agree(call.k_scale) && agree(call.v_scale)));
}

/// Adds the pages in use to `map`, and returns each row's by their numbers there. As in a prefix
/// cache, only full pages are shared.
std::vector<Integers> number_pages(const AttentionCall& call, const CacheSetup& setup, bool shares,
                                   PageMap& map) {
  const Index size = map.page_size;
  const std::vector<Index> starts = starts_of(call.lengths);
  std::vector<Integers> rows(call.rows());
  std::map<Index, Integers> shareable;  // by their index within a row
  for (Index row = 0; row < call.rows(); ++row) {
    const Index length = call.lengths[row];
    const Index first_query = length - call.query_lengths[row];
    const Index freed = setup.attention.visible(std::max<Index>(0, first_query)).first / size;
    rows[row].assign(freed, kFreed);
    bool is_prefix = shares;
    for (Index i = freed; i * size < length; ++i) {
      const Index first = starts[row] + i * size;
      const bool can_share = shares && (i + 1) * size <= length;
      if (is_prefix && can_share) {
        const auto same = std::ranges::find_if(shareable[i], [&](Index page) {
          return are_same_tokens(call, setup, first, map.pages[page].first_token, size);
        });
        is_prefix = same != shareable[i].end();
        if (is_prefix) {
          rows[row].push_back(*same);
          continue;
        }
      }
      rows[row].push_back(static_cast<std::int32_t>(map.pages.size()));
      if (can_share) shareable[i].push_back(rows[row].back());
      map.pages.push_back({first, std::min(size, length - i * size)});
    }
  }
  return rows;
}

/// The pages that the case asks for, as far as the subject takes them.
Index wanted_pool(const CacheSetup& setup, const AttendOnly& form, const Paging& paging) {
  constexpr Index kMostElementsUnlessFar = Index{1} << 28;
  constexpr Index kMostSlots = Index{1} << 30;  // a kernel may number its slots in 32 bits
  const Placement& placement = setup.placement;
  const Index page_elements = paging.page_size * setup.heads.kv_width();
  if (form.far_pages && placement.far_exponent > 0) {
    const Index elements = (Index{1} << placement.far_exponent) / 32 * 33;
    return std::min(elements / page_elements + kSparePages, kMostSlots / paging.page_size);
  }
  if (!form.places_pages || !paging.shuffle) return 0;
  return std::min(placement.pool_pages, kMostElementsUnlessFar / page_elements);
}

/// The place of each page in use, and then of the spare ones. In a pool with room left, the pages
/// in use reach down from its very end.
Integers place_pages(Index used, Index pool, const Paging& paging, bool in_runs) {
  const auto disorder = in_runs ? displace_some : shuffle;
  Integers places(used);
  const bool is_full = pool == used + kSparePages;
  const Index step = paging.shuffle && !in_runs ? (pool - kSparePages) / used : 1;
  for (Index i = 0; i < used; ++i)
    places[i] = static_cast<std::int32_t>(is_full ? i : pool - 1 - (used - 1 - i) * step);
  if (paging.shuffle && !is_full) disorder(places, {*paging.shuffle});
  for (Index i = 0; i < kSparePages; ++i)
    places.push_back(static_cast<std::int32_t>(is_full ? used + i : i));
  if (paging.shuffle && is_full) disorder(places, {*paging.shuffle});
  return places;
}

}  // namespace

std::vector<std::string> page_size_choices(const AttendOnly& form) {
  return map_each(form.page_sizes,
                  [](Index size) { return fmt::format("{}{}", kPageSizeKey, size); });
}

Paging take_paging(const AttendOnly& form, CacheSetup& setup) {
  return {.page_size = take_page_size(form.page_sizes, setup.tuning),
          .shuffle = form.shuffles ? std::optional<std::uint64_t>(0) : std::nullopt,
          .fill = form.poisons ? setup.fill.value_or(0xFF) : std::uint8_t{0}};
}

PageMap map_pages(const AttentionCall& call, const CacheSetup& setup, const AttendOnly& form,
                  const Paging& paging) {
  const Index longest = std::ranges::max(call.lengths);
  if (paging.page_size == 0) return map_dense_rows(call, longest + kSpareSlots);
  // An engine's table has room for the longest row that it may ever get, and keeps that shape.
  const Index slack = setup.placement.table_slack;
  const Index room = slack > 0 ? std::max(longest, setup.options.budget + 1) : longest;
  PageMap map{.page_size = paging.page_size,
              .table_width = ceil_div(room, paging.page_size) + 1 + slack,
              .indptr = {0}};
  const std::vector<Integers> rows =
      number_pages(call, setup, paging.shuffle && setup.placement.shares_pages != 0, map);
  const Index used = std::ssize(map.pages);
  map.pages.resize(used + kSparePages);
  map.pool_pages = std::max(used + kSparePages, wanted_pool(setup, form, paging));
  const Integers places = place_pages(used, map.pool_pages, paging, setup.placement.page_runs != 0);

  // The table's unused entries name a spare page, and so do those of freed pages.
  map.table.assign(call.rows() * map.table_width, places.back());
  for (Index row = 0; row < call.rows(); ++row) {
    for (Index i = 0; i < std::ssize(rows[row]); ++i) {
      std::int32_t& entry = map.table[row * map.table_width + i];
      if (rows[row][i] != kFreed) entry = places[rows[row][i]];
      map.indices.push_back(entry);
    }
    map.indptr.push_back(static_cast<std::int32_t>(map.indices.size()));
    map.last_page_len.push_back(last_page_length(call.lengths[row], map.page_size));
  }
  for (std::size_t i = 0; i < places.size(); ++i) map.pages[i].place = places[i];
  std::ranges::sort(map.pages, {}, &PageMap::Page::place);
  return map;
}

}  // namespace scissorhands
