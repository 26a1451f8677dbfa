#include "oracle/cases/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "reference/base/random.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

// Keeps one call of a slow subject well within its time limit.
constexpr Index kLongestFeed = 256;

/// One place in the batch, through all the sequences that use it in turn.
class SequenceInputs {
 public:
  SequenceInputs(const Plan& plan, std::uint64_t seed) : plan_(&plan), seed_(seed) { restart(); }

  void restart() {
    steps_ = 0;
    heads_.clear();
    for (std::uint64_t head = 0; std::cmp_less(head, plan_->setup.heads.kv_heads); ++head) {
      const auto make = is_scripted(plan_->inputs) ? scripted_inputs : random_inputs;
      heads_.push_back(make(plan_->inputs, plan_->setup, Random{seed_, lives_, head}.bits()));
    }
    ++lives_;
  }

  /// Adds up to `wanted` tokens, stopping at an eviction. Returns how many.
  Index add_to(Feed& feed, Index wanted) {
    const Index count =
        std::min({wanted, kLongestFeed, plan_->setup.options.next_eviction(steps_) - steps_});
    add_exactly(feed, count);
    return count;
  }

  void add_exactly(Feed& feed, Index count) {
    const auto append_rounded = [&](std::vector<double>& tensor, const std::vector<double>& row) {
      for (const double x : row) tensor.push_back(round_to(x, plan_->setup.type));
    };
    for (Index token = 0; token < count; ++token) {
      for (const auto& head : heads_) {
        const InputStream::Rows rows = head->next();
        append_rounded(feed.q, rows.q);
        append_rounded(feed.k, rows.k);
        append_rounded(feed.v, rows.v);
      }
    }
    steps_ += count;
    feed.tokens.push_back(static_cast<std::int32_t>(count));
  }

 private:
  const Plan* plan_;
  std::uint64_t seed_;
  std::uint64_t lives_ = 0;
  Index steps_ = 0;
  std::vector<std::unique_ptr<InputStream>> heads_;
};

std::vector<Call> cache_calls(const Plan& plan) {
  std::vector<SequenceInputs> sequences;
  sequences.reserve(plan.seeds.size());
  for (const std::uint64_t seed : plan.seeds) sequences.emplace_back(plan, seed);
  std::vector<Call> calls;
  for (const Action& action : plan.script) {
    if (action.reset) {
      sequences[*action.reset].restart();
      calls.push_back({.reset = action.reset});
      continue;
    }
    std::vector<Index> left = action.tokens;
    do {
      Feed& feed = calls.emplace_back().feed;
      for (std::size_t s = 0; s < left.size(); ++s) left[s] -= sequences[s].add_to(feed, left[s]);
    } while (std::ranges::max(left) > 0);
  }
  return calls;
}

std::vector<AttentionCall> attention_calls(const Plan& plan) {
  const HeadShape& heads = plan.setup.heads;
  std::vector<AttentionCall> calls(plan.script.size());
  for (std::size_t s = 0; s < plan.seeds.size(); ++s) {
    for (Index set = 0; set < kTokenSets; ++set) {
      SequenceInputs inputs(plan, Random{plan.seeds[s], static_cast<std::uint64_t>(set)}.bits());
      Feed drawn;
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const Index length = plan.script[i].tokens[s];
        if (plan.script[i].token_set != set || length == 0) continue;
        inputs.add_exactly(drawn,
                           std::max<Index>(0, length - std::ssize(drawn.k) / heads.kv_width()));
        calls[i].lengths.push_back(static_cast<std::int32_t>(length));
        append(calls[i].q, row_of(drawn.q, length - 1, heads.query_width()));
        append(calls[i].k, std::span(drawn.k).first(length * heads.kv_width()));
        append(calls[i].v, std::span(drawn.v).first(length * heads.kv_width()));
      }
    }
  }
  std::erase_if(calls, [](const AttentionCall& call) { return call.lengths.empty(); });
  return calls;
}

}  // namespace

Index Plan::tokens() const {
  Index total = 0;
  for (const Action& action : script)
    total = std::accumulate(action.tokens.begin(), action.tokens.end(), total);
  return total;
}

Index Plan::longest_row() const {
  Index longest = 0;
  for (const Action& call : script) longest = std::max(longest, std::ranges::max(call.tokens));
  return longest;
}

Case build_case(const Plan& plan) {
  Case test{.setup = plan.setup, .inputs = std::string(name(plan.inputs))};
  if (plan.attends_only) {
    test.attention_calls = attention_calls(plan);
  } else {
    test.calls = cache_calls(plan);
  }
  return test;
}

void fit_to_budget(CacheOptions& options) {
  options.recent = std::min(options.recent, options.budget);
  options.sink = std::min(options.sink, options.budget - options.recent);
  const bool drops_several = find_policy(options.policy).means == PolicyKind::Means::kDropsSeveral;
  options.drop = std::clamp<Index>(options.drop, 1, drops_several ? options.largest_drop() : 1);
}

void make_valid(Plan& plan) {
  if (plan.attends_only) {
    plan.setup.options = options_for_rows(plan.longest_row(), plan.setup.type);
  } else {
    fit_to_budget(plan.setup.options);
  }
}

}  // namespace scissorhands
