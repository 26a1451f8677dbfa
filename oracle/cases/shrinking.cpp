// Shrinking one field at a time stalls: with a smaller budget the evictions move, and the same
// numbers no longer show the fault. So candidates change options, length and seeds together.
#include "oracle/cases/shrinking.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "oracle/contract/fields.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

constexpr Index kMiniatures = 60;
constexpr Index kLongestMiniature = 8;
constexpr Index kLongestShortScript = 24;
constexpr std::size_t kFewCalls = 3;

/// Of two plans, the simpler is the one whose first differing number here is smaller.
auto complexity(const Plan& plan) {
  const CacheSetup& setup = plan.setup;
  Index oddities = plan.inputs == InputKind::kGaussian ? 0 : 1;
  const ChoicePlan& choice = plan.choice;
  oddities += choice.has_infinities ? 1 : 0;
  Index sizes = choice.keep + choice.observe + choice.pool + choice.spare_slots;
  for (const Field& field : fields()) {
    if (field.shrinking.oddities != nullptr) oddities += field.shrinking.oddities(setup);
    if (field.shrinking.size != nullptr) sizes += field.shrinking.size(setup);
  }
  Index queries = 0;
  for (const CallPlan& call : plan.calls) {
    for (const RowPlan& row : call) queries += row.queries + 1;
  }
  return std::array{plan.tokens(),        setup.batch, queries, setup.heads.query_heads,
                    setup.heads.head_dim, oddities,    sizes,   std::ssize(plan.script)};
}

void truncate(Plan& plan, Index tokens) {
  std::size_t kept = 0;
  for (; kept < plan.script.size() && tokens > 0; ++kept) {
    for (Index& count : plan.script[kept].tokens) {
      count = std::min(count, tokens);
      tokens -= count;
    }
  }
  plan.script.resize(kept);
}

void remove_sequence(Plan& plan, Index sequence) {
  --plan.setup.batch;
  plan.seeds.erase(plan.seeds.begin() + sequence);
  std::erase_if(plan.script, [&](const Action& action) { return action.reset == sequence; });
  for (Action& action : plan.script) {
    if (!action.reset) {
      action.tokens.erase(action.tokens.begin() + sequence);
    } else if (*action.reset > sequence) {
      --*action.reset;
    }
  }
}

/// A tiny case of the same shape and types, with options and numbers drawn afresh.
void make_miniature(Plan& plan, Random random) {
  const Index tokens = std::min(plan.tokens() - 1, kLongestMiniature);
  const bool reuses = std::ranges::any_of(
      plan.script, [](const Action& action) { return action.reset.has_value(); });
  CacheOptions& options = plan.setup.options;
  options.budget = 2 + random.below(4);
  options.window = 1 + random.below(6);
  options.recent = random.below(3);
  options.drop = 1 + random.below(3);
  options.sink = random.chance(0.5) ? std::min<Index>(options.sink, 1) : 0;
  plan.setup.batch = 1;
  plan.seeds = {random.bits()};
  if (random.chance(0.3))
    plan.inputs = random.chance(0.5) ? InputKind::kNearThreshold : InputKind::kGaussian;
  const Index first = reuses && random.chance(0.5) ? tokens / 2 : 0;
  plan.script = {{.tokens = {first}}, {.reset = 0}, {.tokens = {tokens - first}}};
  if (first == 0) plan.script.erase(plan.script.begin(), plan.script.end() - 1);
}

/// The same for a compression or a selection, with as many calls and rows.
void make_choice_miniature(Plan& plan, Random random) {
  const Index length = 1 + random.below(std::min(plan.longest_row(), kLongestMiniature));
  for (CallPlan& call : plan.calls) {
    for (RowPlan& row : call) row = {std::min(row.length, length), 1, random.bits()};
  }
  ChoicePlan& choice = plan.choice;
  choice.keep = 1 + random.below(length);
  choice.observe = std::min(choice.observe, 1 + random.below(choice.keep));
  choice.pool = std::min(choice.pool, 1 + 2 * random.below(3));
}

/// From the boldest cut to the slightest.
std::vector<Index> smaller_sizes(Index size, Index tiniest = 3) {
  std::vector<Index> sizes = consecutive(1, std::clamp<Index>(size - 1, 0, tiniest));
  for (Index cut = size / 2; cut > 0; cut /= 2) {
    if (size - cut > tiniest) sizes.push_back(size - cut);
  }
  return sizes;
}

/// Runs of items to leave out of `size`: halves, then quarters, and so on, but none too many.
std::vector<std::pair<Index, Index>> stretches(Index size) {
  constexpr Index kMostOfOneLength = 8;
  std::vector<std::pair<Index, Index>> all;
  for (Index count = size / 2; count > 0; count /= 2) {
    for (Index i = 0; i < kMostOfOneLength && (i + 1) * count <= size; ++i)
      all.emplace_back(size - (i + 1) * count, count);
  }
  return all;
}

void cut_rows(Plan& plan, Index most) {
  for (CallPlan& call : plan.calls) {
    for (RowPlan& row : call) row.length = std::min(row.length, most);
  }
}

class Candidates {
 public:
  Candidates(const Plan& plan, const Support& support) : plan_(plan), support_(support) {}

  void offer(const std::function<void(Plan&)>& change) {
    Plan plan = plan_;
    change(plan);
    make_valid(plan, support_);
    if (plan.calls.empty() != plan_.calls.empty()) return;
    if (complexity(plan) < complexity(plan_) && !support_.objection(plan.setup))
      all_.push_back(std::move(plan));
  }

  /// Offers the change with the same numbers, and then with others.
  void offer_reseeded(Index times, const std::function<void(Plan&)>& change) {
    offer(change);
    for (std::uint64_t attempt = 0; std::cmp_less(attempt, times); ++attempt) {
      offer([&](Plan& plan) {
        change(plan);
        for (std::uint64_t& seed : plan.seeds) seed = Random{seed, attempt}.bits();
        for (CallPlan& call : plan.calls) {
          for (RowPlan& row : call) row.seed = Random{row.seed, attempt}.bits();
        }
      });
    }
  }

  void remove_sequences() {
    for (const auto& [first, count] : stretches(plan_.setup.batch)) {
      offer([first, count](Plan& plan) {
        for (Index i = 0; i < count; ++i) remove_sequence(plan, first);
      });
    }
  }

  /// Calls of attention mostly stand alone, so one of them is enough.
  void remove_calls_and_rows() {
    for (const CallPlan& call : plan_.calls) offer([&](Plan& plan) { plan.calls = {call}; });
    for (const auto& [first, count] : stretches(std::ssize(plan_.calls))) {
      offer([first, count](Plan& plan) {
        plan.calls.erase(plan.calls.begin() + first, plan.calls.begin() + first + count);
      });
    }
    for (std::size_t i = 0; i < plan_.calls.size() && plan_.calls.size() <= kFewCalls; ++i) {
      const CallPlan& call = plan_.calls[i];
      offer([&](Plan& plan) { plan.calls[i] = {std::ranges::max(call, {}, &RowPlan::length)}; });
      for (const auto& [first, count] : stretches(std::ssize(call))) {
        offer([i, first, count](Plan& plan) {
          plan.calls[i].erase(plan.calls[i].begin() + first, plan.calls[i].begin() + first + count);
        });
      }
    }
  }

  void shorten_rows() {
    const Index longest = plan_.longest_row();
    const auto offer_for_rows = [&](const std::function<void(RowPlan&)>& change) {
      offer_reseeded(0, [&](Plan& plan) {
        for (CallPlan& call : plan.calls) std::ranges::for_each(call, change);
      });
    };
    offer_for_rows([&](RowPlan& row) {
      if (row.length < longest) row.length = std::min<Index>(row.length, 1);
    });
    const Index window = plan_.setup.attention.sliding_window;
    for (const Index most : smaller_sizes(longest, kLongestMiniature)) {
      offer_reseeded(plan_.tokens() < 100 ? 3 : 0, [most](Plan& plan) { cut_rows(plan, most); });
      if (window == 0) continue;
      // A fault at a window's edge needs the window to shrink with the row.
      offer([&](Plan& plan) {
        cut_rows(plan, most);
        plan.setup.attention.sliding_window = std::max<Index>(1, window * most / longest);
      });
    }
    Index queries = 0;
    for (const CallPlan& call : plan_.calls)
      queries = std::max(queries, std::ranges::max(call, {}, &RowPlan::queries).queries);
    for (const Index most : smaller_sizes(queries))
      offer_for_rows([most](RowPlan& row) { row.queries = std::min(row.queries, most); });
  }

  /// A cut moves the boundary between the tokens that stay and those that go. So each is tried with
  /// the same share kept, with as many kept, and with as many dropped.
  void shorten_choices() {
    const Index longest = plan_.longest_row();
    const ChoicePlan& choice = plan_.choice;
    const bool is_small = plan_.tokens() < 300;
    const auto miniatures = static_cast<std::uint64_t>(is_small ? kMiniatures : kMiniatures / 10);
    for (std::uint64_t i = 0; longest > 1 && i < miniatures; ++i)
      offer([&](Plan& plan) { make_choice_miniature(plan, {plan.calls[0][0].seed, i}); });
    for (const Index most : smaller_sizes(longest, 0)) {
      const auto cut = [&](Index keep, Index observe) {
        offer_reseeded(is_small ? 3 : 0, [&](Plan& plan) {
          cut_rows(plan, most);
          plan.choice.keep = keep;
          plan.choice.observe = observe;
        });
      };
      // Of all inputs, a mass of ties fills a buffer with the fewest scores.
      if (plan_.role() == Role::kSelection && !is_small && most < longest - longest / 200) {
        offer_reseeded(5, [&](Plan& plan) {
          cut_rows(plan, most);
          plan.inputs = InputKind::kTiedScores;
        });
      }
      cut(choice.keep * most / longest, choice.observe * most / longest);
      cut(choice.keep, choice.observe);
      cut(choice.keep - (longest - most), choice.observe);
    }
    for (const auto size :
         {&ChoicePlan::observe, &ChoicePlan::pool, &ChoicePlan::keep, &ChoicePlan::spare_slots}) {
      for (const Index smaller : smaller_sizes(choice.*size + 1))
        offer([&](Plan& plan) { plan.choice.*size = smaller - 1; });
    }
    offer([](Plan& plan) { plan.choice.has_infinities = false; });
  }

  void shorten_cache() {
    const Index tokens = plan_.tokens();
    remove_sequences();
    offer([](Plan& plan) { truncate(plan, 1); });
    for (Index cut = tokens / 2; cut > 0; cut /= 2)
      offer([&](Plan& plan) { truncate(plan, tokens - cut); });
    for (std::uint64_t i = 0; tokens > 3 && i < kMiniatures; ++i) {
      offer([&](Plan& plan) { make_miniature(plan, {plan.seeds[0], i}); });
    }
    const Index budget = plan_.setup.options.budget;
    for (Index cut = budget / 2; cut > 0 && budget < tokens; cut /= 4) {
      offer_reseeded(tokens < 100 ? 3 : 0, [&](Plan& plan) {
        plan.setup.options.budget -= cut;
        truncate(plan, tokens - cut);
      });
    }
  }

  void simplify_script() {
    const Index actions = std::ssize(plan_.script);
    for (Index span = std::max<Index>(1, actions / 2); span > 0; span /= 2) {
      for (Index first = 0; first + span <= actions && actions <= span * kLongestShortScript;
           first += span) {
        offer([&](Plan& plan) {
          plan.script.erase(plan.script.begin() + first, plan.script.begin() + first + span);
        });
      }
    }
    for (Index i = 0; i < actions && actions <= kLongestShortScript; ++i) {
      const std::vector<Index>& tokens = plan_.script[i].tokens;
      for (std::size_t s = 0; s < tokens.size(); ++s) {
        offer([&](Plan& plan) { plan.script[i].tokens[s] /= 2; });
      }
      if (i == 0 || plan_.script[i].reset || plan_.script[i - 1].reset) continue;
      offer([&](Plan& plan) {
        for (std::size_t s = 0; s < tokens.size(); ++s) plan.script[i - 1].tokens[s] += tokens[s];
        plan.script.erase(plan.script.begin() + i);
      });
    }
  }

  void simplify_shape() {
    if (plan_.inputs == InputKind::kBottomless) return;  // another scale would make it inexact
    const HeadShape& heads = plan_.setup.heads;
    const Index times = plan_.tokens() <= kLongestShortScript ? 6 : 0;
    const auto reshape = [&](Index kv_heads, Index group, Index dim) {
      offer_reseeded(times, [&](Plan& plan) {
        if (plan.setup.has_usual_scale()) plan.setup.attention.scale = usual_scale(dim);
        plan.setup.heads = {kv_heads * group, kv_heads, dim};
      });
    };
    for (const Index kv_heads : smaller_sizes(heads.kv_heads))
      reshape(kv_heads, heads.group(), heads.head_dim);
    for (const Index group :
         support_.groups.empty() ? smaller_sizes(heads.group()) : support_.groups)
      reshape(heads.kv_heads, group, heads.head_dim);
    for (const Index wanted : {Index{1}, Index{4}, Index{8}, heads.head_dim / 2}) {
      const auto dim = std::ranges::lower_bound(support_.head_dims, wanted);
      if (dim != support_.head_dims.end()) reshape(heads.kv_heads, heads.group(), *dim);
    }
  }

  void simplify_fields(Turn first_turn, Turn end_turn) {
    for (const Field* field : fields_in_shrinking_order()) {
      const Field::Shrinking& shrinking = field->shrinking;
      if (plan_.inputs == InputKind::kBottomless && shrinking.turn == Turn::kAttention) continue;
      if (shrinking.simpler == nullptr || shrinking.turn < first_turn || shrinking.turn >= end_turn)
        continue;
      for (const std::string& text : shrinking.simpler(plan_.setup, support_)) {
        offer([&](Plan& plan) { field->read(plan.setup, text, field->name); });
      }
    }
  }

  std::vector<Plan> take() { return std::move(all_); }

 private:
  const Plan& plan_;
  const Support& support_;
  std::vector<Plan> all_;
};

}  // namespace

std::vector<Plan> simpler_plans(const Plan& plan, const Support& support) {
  Candidates candidates(plan, support);
  if (!plan.calls.empty()) {
    candidates.remove_calls_and_rows();
    candidates.simplify_shape();
    only_chooses(plan.role()) ? candidates.shorten_choices() : candidates.shorten_rows();
  } else {
    candidates.shorten_cache();
    candidates.simplify_script();
    candidates.simplify_shape();
  }
  candidates.simplify_fields(Turn::kTuning, Turn::kInputs);
  candidates.offer([](Plan& simpler) { simpler.inputs = InputKind::kGaussian; });
  candidates.simplify_fields(Turn::kInputs, Turn::kNever);
  return candidates.take();
}

}  // namespace scissorhands
