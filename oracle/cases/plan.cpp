#include "oracle/cases/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "oracle/cases/call_inputs.hpp"
#include "oracle/cases/prompt_inputs.hpp"
#include "oracle/cases/random_inputs.hpp"
#include "oracle/cases/selection_inputs.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

// Keeps one call of a slow subject well within its time limit.
constexpr Index kLongestFeed = 600;

class RandomStream final : public InputStream {
 public:
  RandomStream(const Plan& plan, std::uint64_t seed)
      : heads_(plan.setup.heads),
        inputs_(plan.inputs, plan.setup, plan.profile, seed, Random{seed}.bits()) {}

  Rows next() override {
    const std::vector<double> row(heads_.head_dim);
    Rows rows{std::vector<double>(heads_.group() * heads_.head_dim), row, row};
    inputs_.write_queries(position_, rows.q);
    inputs_.write_key(position_, rows.k);
    inputs_.write_value(position_++, rows.v);
    return rows;
  }

 private:
  HeadShape heads_;
  RandomInputs inputs_;
  Index position_ = 0;
};

/// One place in the batch, through all the sequences that use it in turn.
class SequenceInputs {
 public:
  SequenceInputs(const Plan& plan, std::uint64_t seed) : plan_(&plan), seed_(seed) { restart(); }

  void restart() {
    steps_ = 0;
    heads_.clear();
    for (std::uint64_t head = 0; std::cmp_less(head, plan_->setup.heads.kv_heads); ++head) {
      const std::uint64_t seed = Random{seed_, lives_, head}.bits();
      heads_.push_back(is_scripted(plan_->inputs)
                           ? scripted_inputs(plan_->inputs, plan_->setup, seed)
                           : std::make_unique<RandomStream>(*plan_, seed));
    }
    ++lives_;
  }

  /// Adds up to `wanted` tokens, stopping at an eviction. Returns how many.
  Index add_to(Feed& feed, Index wanted) {
    const Index count =
        std::min({wanted, kLongestFeed, longest_feed(plan_->setup.options, steps_)});
    const auto append_rounded = [&](std::vector<double>& tensor, const std::vector<double>& row) {
      append(tensor, row);
      round_all(std::span(tensor).last(row.size()), plan_->setup.type);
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
    return count;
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

/// Gives the row the most queries, up to those that it has, that the subject takes.
void fit_row(RowPlan& row, const AttendOnly& form) {
  row.length = std::min(row.length, form.max_length);
  if (row.length == 0) {
    row.queries = form.query_lengths.is_declared ? 0 : 1;
    return;
  }
  row.queries = std::clamp<Index>(row.queries, 1, std::min(row.length, form.max_query_length));
  const std::vector<double>& allowed = form.query_lengths.values;
  if (allowed.empty()) return;
  const auto above = std::ranges::upper_bound(allowed, static_cast<double>(row.queries));
  row.queries = static_cast<Index>(above == allowed.begin() ? *above : above[-1]);
  row.length = std::max(row.length, row.queries);
}

/// Repeats the numbers or cuts them short, if there are any.
void fit_to_heads(std::vector<double>& numbers, Index heads) {
  if (numbers.empty()) return;
  for (Index i = 0; std::ssize(numbers) < heads; ++i) numbers.push_back(double{numbers[i]});
  numbers.resize(heads);
}

void fit_cache(Plan& plan) {
  fit_to_budget(plan.setup.options);
  // Only scissorhands has a threshold to aim at, and only two other policies have scores.
  const std::string& policy = plan.setup.options.policy;
  if (!is_scripted(plan.inputs) || policy == kDefaultPolicy) return;
  using enum InputKind;
  plan.inputs = !ranks_by_weights(policy)   ? kGaussian
                : plan.inputs == kNewestLow ? kVanishingWeights
                                            : kCloseScores;
}

/// The largest value up to `wanted` that the subject takes, or else its least.
Index at_most(Index wanted, const std::vector<Index>& only_values) {
  if (only_values.empty()) return std::max<Index>(1, wanted);
  const auto above = std::ranges::upper_bound(only_values, wanted);
  return above == only_values.begin() ? *above : above[-1];
}

void fit_choices(Plan& plan, const Support& support) {
  const ChoiceLimits& limits = support.choice_limits;
  const bool is_selection = support.role() == Role::kSelection;
  ChoicePlan& choice = plan.choice;
  std::erase_if(plan.calls, [](const CallPlan& call) { return call.empty(); });
  if (observes_attention(support.policy)) {
    const Index longest = std::min(plan.longest_row(), limits.max_length);
    choice.observe = at_most(std::min(choice.observe, longest - 1), limits.observes);
    choice.pool = at_most(choice.pool | 1, limits.pools);
  }
  plan.setup.batch = 1;
  for (CallPlan& call : plan.calls) {
    plan.setup.batch = std::max(plan.setup.batch, std::ssize(call));
    for (RowPlan& row : call)
      row.length = std::clamp(row.length, is_selection ? 0 : choice.observe + 1, limits.max_length);
  }
  Index widest = plan.longest_row();
  if (is_selection) {
    choice.keep = at_most(std::min(choice.keep, limits.max_length), limits.counts);
    choice.spare_slots = std::min(choice.spare_slots, limits.max_length - widest);
    widest = std::max(choice.keep, widest + choice.spare_slots);
  } else {
    choice.keep = std::max({Index{1}, choice.observe, std::min(choice.keep, widest)});
  }
  plan.setup.options = options_for_rows(widest, plan.setup.type);
  plan.setup.options.policy = support.policy;
}

}  // namespace

Index Plan::tokens() const {
  Index total = 0;
  for (const Action& action : script)
    total = std::accumulate(action.tokens.begin(), action.tokens.end(), total);
  for (const CallPlan& call : calls) {
    for (const RowPlan& row : call) total += row.length;
  }
  return total;
}

Index Plan::longest_row() const {
  Index longest = 0;
  for (const CallPlan& call : calls) {
    for (const RowPlan& row : call) longest = std::max(longest, row.length);
  }
  return longest;
}

Case build_case(const Plan& plan) {
  Case test{.setup = plan.setup, .inputs = std::string(name(plan.inputs))};
  test.calls = cache_calls(plan);
  for (const CallPlan& call : plan.calls) {
    switch (plan.role()) {
      case Role::kCompression: test.prompts.push_back(build_prompt(plan, call.front())); break;
      case Role::kSelection: test.selections.push_back(build_selection(plan, call)); break;
      default: test.attention_calls.push_back(build_call(plan, call));
    }
  }
  return test;
}

void fit_to_budget(CacheOptions& options) {
  if (options.policy != kDefaultPolicy) return fit_to_policy(options);
  options.recent = std::min(options.recent, options.budget);
  options.sink = std::min(options.sink, options.budget - options.recent);
  options.drop = std::clamp<Index>(options.drop, 1, options.largest_drop());
}

void make_valid(Plan& plan, const Support& support) {
  CacheSetup& setup = plan.setup;
  if (support.role() == Role::kCache) return fit_cache(plan);
  if (only_chooses(support.role())) return fit_choices(plan, support);
  std::erase_if(plan.calls, [](const CallPlan& call) {
    return std::ranges::all_of(call, [](const RowPlan& row) { return row.length == 0; });
  });
  setup.batch = 1;
  for (CallPlan& call : plan.calls) {
    for (RowPlan& row : call) fit_row(row, *support.attend_only);
    setup.batch = std::max(setup.batch, std::ssize(call));
  }
  setup.options = options_for_rows(plan.longest_row(), setup.type);
  setup.options.policy = support.policy;
  fit_to_heads(setup.features.sink_logits, setup.heads.query_heads);
  fit_to_heads(setup.features.alibi_slopes, setup.heads.query_heads);
}

}  // namespace scissorhands
