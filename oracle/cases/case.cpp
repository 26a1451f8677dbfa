#include "oracle/cases/case.hpp"

#include <algorithm>
#include <numeric>

namespace scissorhands {

Index Case::tokens() const {
  Index total = 0;
  for (const Call& call : calls)
    total = std::accumulate(call.feed.tokens.begin(), call.feed.tokens.end(), total);
  for (const AttentionCall& call : attention_calls)
    total = std::accumulate(call.lengths.begin(), call.lengths.end(), total);
  for (const PromptCall& call : prompts) total += call.tokens;
  for (const SelectionCall& call : selections) total += std::ssize(call.scores);
  return total;
}

Case as_cache_case(const Case& test, const Support& support) {
  Case converted{.setup = test.setup, .inputs = test.inputs};
  ++converted.setup.options.budget;  // now the longest row fits
  converted.setup.options.policy = support.policy;
  converted.setup.options.count = support.counts.front();
  converted.setup.options.threshold = support.thresholds.front();
  fit_to_policy(converted.setup.options);
  const Index width = test.setup.heads.query_width();
  for (const AttentionCall& call : test.attention_calls) {
    Feed feed{.tokens = call.lengths, .k = call.k, .v = call.v};
    const std::vector<Index> first_queries = starts_of(call.query_lengths);
    feed.tokens.resize(test.setup.batch);
    for (Index row = 0; row < std::ssize(call.lengths); ++row) {
      feed.q.resize(feed.q.size() + call.lengths[row] * width);
      const Index own = std::min(call.query_lengths[row], call.lengths[row]) * width;
      std::copy_n(call.q.begin() + first_queries[row] * width, own, feed.q.end() - own);
    }
    converted.calls.push_back({.feed = std::move(feed)});
    for (Index row = 0; row < std::ssize(call.lengths); ++row)
      converted.calls.push_back({.reset = row});
  }
  return converted;
}

}  // namespace scissorhands
