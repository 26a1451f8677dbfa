#include "oracle/subjects/attend_only.hpp"

#include <algorithm>

#include "oracle/subjects/fields.hpp"
#include "oracle/subjects/reference_batch.hpp"
#include "oracle/subjects/unsupported.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr std::string_view kPageSizeKey = "page_size=";

}  // namespace

std::vector<std::string> AttendOnly::tuning() const {
  std::vector<std::string> choices;
  choices.reserve(page_sizes.size());
  for (const Index size : page_sizes) choices.push_back(fmt::format("{}{}", kPageSizeKey, size));
  return choices;
}

Index AttendOnly::take_page_size(std::vector<std::string>& tuning) const {
  if (page_sizes.empty()) return 0;
  const auto asked = std::ranges::find_if(
      tuning, [](const std::string& option) { return option.starts_with(kPageSizeKey); });
  if (asked == tuning.end()) return page_sizes.front();
  const Index size = parse_integer(asked->substr(kPageSizeKey.size()), "page_size", 1);
  if (std::ranges::count(page_sizes, size) == 0) {
    throw Unsupported("the subject does not take " + *asked);
  }
  tuning.erase(asked);
  return size;
}

AttendedCache::AttendedCache(const CacheSetup& setup, const AttendOnly& form, Index page_size)
    : setup_(setup),
      paging_{page_size, form.shuffles ? std::optional<std::uint64_t>(0) : std::nullopt,
              form.poisons ? setup.fill.value_or(0xFF) : std::uint8_t{0}},
      reference_(std::make_unique<ReferenceBatch>(setup)) {}

AttendedCache::~AttendedCache() = default;

/// With the step's own token, `k` and `v`, last.
SequenceBytes AttendedCache::survivors(Index sequence, std::span<const double> k,
                                       std::span<const double> v) const {
  return {encode_all(reference_->keys(sequence), setup_.type) + encode_all(k, setup_.type),
          encode_all(reference_->values(sequence), setup_.type) + encode_all(v, setup_.type)};
}

Response AttendedCache::feed(const Feed& feed, const std::function<Message(const Message&)>& ask) {
  const Index query_width = setup_.heads.query_width();
  const Index kv_width = setup_.heads.kv_width();
  Response response{.out = std::vector<double>(feed.q.size())};
  for (Index step = 0; step < std::ranges::max(feed.tokens); ++step) {
    std::vector<Index> rows;
    std::vector<SequenceBytes> sequences;
    std::string queries;
    for (Index s = 0, first_row = 0; s < setup_.batch; first_row += feed.tokens[s++]) {
      if (step >= feed.tokens[s]) continue;
      const Index row = rows.emplace_back(first_row + step);
      const auto q = row_of(feed.q, row, query_width);
      const auto k = row_of(feed.k, row, kv_width);
      const auto v = row_of(feed.v, row, kv_width);
      queries += encode_all(q, setup_.type);
      sequences.push_back(survivors(s, k, v));
      try {
        reference_->feed(s, q, k, v);
      } catch (const InputError& error) {
        throw Unsupported(fmt::format("outside the bound's domain: {}", error.what()));
      }
    }
    Message request{{"verb", "attend"}, {"q", queries}};
    request.set("rows", std::ssize(rows));
    lay_out(sequences, kv_width * byte_size(setup_.type), paging_, request);
    if (paging_.shuffle) ++*paging_.shuffle;
    const std::vector<double> out =
        decode_all(field_of_size(ask(request), "out", std::ssize(queries)), setup_.type);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      std::ranges::copy(row_of(out, i, query_width), &response.out[rows[i] * query_width]);
    }
  }
  for (Index s = 0; s < setup_.batch; ++s) {
    std::ranges::move(reference_->held(s), std::back_inserter(response.held));
  }
  return response;
}

void AttendedCache::reset(Index sequence) { reference_->reset(sequence); }

}  // namespace scissorhands
