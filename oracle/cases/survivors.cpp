#include "oracle/cases/survivors.hpp"

#include <algorithm>

namespace scissorhands {

Response Survivors::feed(const Feed& feed, Subject& kernel) {
  const Index width = setup_.heads.query_width();
  Response response{.out = std::vector<double>(feed.q.size())};
  for (Index step = 0; step < std::ranges::max(feed.tokens); ++step) {
    AttentionCall call;
    std::vector<Index> rows;
    for (Index s = 0, first_row = 0; s < setup_.batch; first_row += feed.tokens[s++]) {
      if (step < feed.tokens[s]) add_step(feed, rows.emplace_back(first_row + step), s, call);
    }
    const std::vector<double> out = kernel.attend(call).out;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      std::ranges::copy(row_of(out, i, width), &response.out[rows[i] * width]);
    }
  }
  for (Index s = 0; s < setup_.batch; ++s) {
    std::ranges::move(reference_.held(s), std::back_inserter(response.held));
  }
  return response;
}

void Survivors::add_step(const Feed& feed, Index row, Index sequence, AttentionCall& call) {
  const Index kv_width = setup_.heads.kv_width();
  const auto q = row_of(feed.q, row, setup_.heads.query_width());
  const auto k = row_of(feed.k, row, kv_width);
  const auto v = row_of(feed.v, row, kv_width);
  const std::vector<double> held_keys = reference_.keys(sequence);
  call.lengths.push_back(static_cast<std::int32_t>(std::ssize(held_keys) / kv_width + 1));
  call.query_lengths.push_back(1);
  append(call.q, q);
  append(call.k, held_keys);
  append(call.k, k);
  append(call.v, reference_.values(sequence));
  append(call.v, v);
  try {
    reference_.feed(sequence, q, k, v);
  } catch (const InputError& error) {
    throw Unsupported(fmt::format("outside the bound's domain: {}", error.what()));
  }
}

}  // namespace scissorhands
