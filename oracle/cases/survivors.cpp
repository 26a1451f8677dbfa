#include "oracle/cases/survivors.hpp"

#include <algorithm>
#include <set>

#include "reference/attention/logits.hpp"

namespace scissorhands {

Response Survivors::feed(const Feed& feed, Subject& kernel) {
  const Index group_width = setup_.heads.group() * setup_.heads.head_dim;
  const Index kv_heads = setup_.heads.kv_heads;
  Response response{.out = std::vector<double>(feed.q.size())};
  for (Index step = 0; step < std::ranges::max(feed.tokens); ++step) {
    std::vector<Step> steps;
    std::set<Index> counts;
    for (Index s = 0, first_row = 0; s < setup_.batch; first_row += feed.tokens[s++]) {
      if (step >= feed.tokens[s]) continue;
      const Step& taken = steps.emplace_back(take_step(feed, first_row + step, s));
      counts.insert(taken.behind_window.begin(), taken.behind_window.end());
    }
    // The heads of a row are equally long, so heads that leave out more need a call of their own.
    for (const Index left_out : counts) {
      const std::vector<double> out = kernel.attend(call_of(steps, feed, left_out)).out;
      for (Index head = 0; head < std::ssize(steps) * kv_heads; ++head) {
        const Step& own = steps[head / kv_heads];
        if (own.behind_window[head % kv_heads] != left_out) continue;
        std::ranges::copy(row_of(out, head, group_width),
                          &response.out[(own.row * kv_heads + head % kv_heads) * group_width]);
      }
    }
  }
  for (Index s = 0; s < setup_.batch; ++s) {
    std::ranges::move(reference_.held(s), std::back_inserter(response.held));
  }
  return response;
}

Survivors::Step Survivors::take_step(const Feed& feed, Index row, Index sequence) {
  const auto k = row_of(feed.k, row, setup_.heads.kv_width());
  const auto v = row_of(feed.v, row, setup_.heads.kv_width());
  Step step{row, reference_.keys(sequence), reference_.values(sequence)};
  append(step.keys, k);
  append(step.values, v);
  const Index position = reference_.steps(sequence);
  for (const std::vector<Index>& held : reference_.held(sequence)) {
    const bool has_gaps = std::ssize(held) < position;
    step.behind_window.push_back(has_gaps ? visible_slots(setup_.attention, position, held).first
                                          : 0);
  }
  try {
    reference_.feed(sequence, row_of(feed.q, row, setup_.heads.query_width()), k, v);
  } catch (const InputError& error) {
    throw Unsupported(fmt::format("outside the bound's domain: {}", error.what()));
  }
  return step;
}

AttentionCall Survivors::call_of(std::span<const Step> steps, const Feed& feed,
                                 Index left_out) const {
  const Index kv_width = setup_.heads.kv_width();
  AttentionCall call;
  for (const Step& step : steps) {
    const Index tokens = std::ssize(step.keys) / kv_width;
    const Index first = std::min(left_out, tokens - 1);
    call.lengths.push_back(static_cast<std::int32_t>(tokens - first));
    call.query_lengths.push_back(1);
    append(call.q, row_of(feed.q, step.row, setup_.heads.query_width()));
    append(call.k, std::span(step.keys).subspan(first * kv_width));
    append(call.v, std::span(step.values).subspan(first * kv_width));
  }
  return call;
}

}  // namespace scissorhands
