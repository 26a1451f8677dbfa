#include "oracle/subjects/pages.hpp"

#include <algorithm>
#include <numeric>

#include "oracle/worker/structs.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

using Integers = std::vector<std::int32_t>;

// A read past the end of the longest row must meet poison, and not the next row.
constexpr Index kSpareSlots = 1;
constexpr Index kSparePages = 2;

/// Not std::shuffle, which differs between standard libraries: a saved case must repeat exactly.
void shuffle(Integers& pages, Random random) {
  for (Index i = std::ssize(pages) - 1; i > 0; --i) std::swap(pages[i], pages[random.below(i + 1)]);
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

Message attend_request(const AttentionCall& call, const CacheSetup& setup, const Paging& paging) {
  const bool dense = paging.page_size == 0;
  const Integers& lengths = call.lengths;
  const Index longest = std::ranges::max(lengths);
  const Index page_size = dense ? longest + kSpareSlots : paging.page_size;
  Integers starts{0};
  Integers last_lengths;
  for (const Index length : lengths) {
    starts.push_back(starts.back() + static_cast<std::int32_t>(ceil_div(length, page_size)));
    last_lengths.push_back(static_cast<std::int32_t>((length - 1) % page_size + 1));
  }
  Integers pages(starts.back() + (dense ? 0 : kSparePages));
  std::iota(pages.begin(), pages.end(), 0);
  if (paging.shuffle && !dense) shuffle(pages, {*paging.shuffle});

  // The table's unused entries name a spare page.
  const Index width = dense ? 1 : ceil_div(longest, page_size) + 1;
  Integers table(lengths.size() * width, pages.back());
  for (Index row = 0; row < std::ssize(lengths); ++row) {
    std::copy(pages.begin() + starts[row], pages.begin() + starts[row + 1], &table[row * width]);
  }

  const Index slot_bytes = setup.heads.kv_width() * byte_size(setup.type);
  const Index page_bytes = page_size * slot_bytes;
  const auto pool_of = [&](const std::vector<double>& tokens) {
    const std::string bytes = encode_all(tokens, setup.type);
    std::string pool(pages.size() * page_bytes, static_cast<char>(paging.fill));
    for (Index row = 0, copied = 0; row < std::ssize(lengths); ++row) {
      for (Index i = starts[row]; i < starts[row + 1]; ++i) {
        const Index slots = i + 1 < starts[row + 1] ? page_size : last_lengths[row];
        copied += static_cast<Index>(
            bytes.copy(&pool[pages[i] * page_bytes], slots * slot_bytes, copied));
      }
    }
    return pool;
  };

  Message request{{"verb", "attend"}};
  put_members(request, sh_attend{.rows = std::ssize(lengths),
                                 .pages = std::ssize(pages),
                                 .page_size = page_size,
                                 .table_width = width});
  request.set("q", encode_all(call.q, setup.type));
  request.set("k", pool_of(call.k));
  request.set("v", pool_of(call.v));
  request.set("lengths", bytes_of(lengths));
  request.set("table", bytes_of(table));
  pages.resize(starts.back());
  request.set("indptr", bytes_of(starts));
  request.set("indices", bytes_of(pages));
  request.set("last_page_len", bytes_of(last_lengths));
  return request;
}

}  // namespace scissorhands
