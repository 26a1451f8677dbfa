#include "oracle/cases/generators.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "oracle/cases/draw.hpp"
#include "oracle/cases/script.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

// One small case in so many is a long one.
constexpr Index kLongRowsEvery = 250;
constexpr Index kFirstLongRows = 99;

// The largest that are drawn for a subject that declares no limit.
constexpr Index kUsualDim = 256;
constexpr Index kUsualGroup = 16;

/// The size that is nearest above `wanted`, or else the largest.
Index nearest(const std::vector<Index>& sizes, Index wanted) {
  const auto found = std::ranges::lower_bound(sizes, wanted);
  return found == sizes.end() ? sizes.back() : *found;
}

/// The sizes that a subject has declared and that a draw from 1 to `usual` could miss: all of a
/// short list, or else those above that.
std::vector<Index> easily_missed(std::vector<Index> declared, Index usual) {
  constexpr Index kShortList = 16;
  if (std::ssize(declared) > kShortList)
    std::erase_if(declared, [&](Index size) { return size <= usual; });
  return declared;
}

std::vector<Index> named_dims(const Support& support) {
  return support.limits_head_dim ? easily_missed(support.head_dims, kUsualDim)
                                 : std::vector<Index>{};
}

std::vector<Index> named_groups(const Support& support) {
  constexpr Index kLargestGroup = 256;  // a limit above this stands for none
  if (kUsualGroup < support.max_group && support.max_group <= kLargestGroup)
    return {support.max_group};
  return easily_missed(support.groups, kUsualGroup);
}

Index sometimes_one_of(const std::vector<Index>& named, Index otherwise) {
  return !named.empty() && chance(15) ? draw::element(named) : otherwise;
}

void draw_types(CacheSetup& setup, const Support& support, Index int4_percent) {
  setup.type = draw::element(support.types);
  const auto supports = [&](KvFormat format) {
    return std::ranges::count(support.formats, format) > 0;
  };
  const bool int4 =
      supports(KvFormat::kInt4) && (chance(int4_percent) || !supports(kv_format_of(setup.type)));
  setup.options.kv = int4 ? KvFormat::kInt4 : kv_format_of(setup.type);
}

/// The first value, which is the paper's, comes half the time or more.
template <class T>
T mostly_first(const std::vector<T>& choices) {
  return chance(40) ? choices.front() : draw::element(choices);
}

void draw_policy(CacheOptions& options, const Support& support) {
  const Index budget = options.budget;
  options.window = one_of({1, between(2, 6), between(2, 6), between(2, budget + 2),
                           between(budget, 3 * budget + 2), 400});
  options.recent = chance(4) ? budget : one_of({0, 1, 2, between(0, budget / 2)});
  options.sink = support.sink && chance(25) ? between(1, 3) : 0;
  options.drop = one_of({1, 2, budget / 2, budget / 2, between(1, budget)});
  options.count = mostly_first(support.counts);
  options.threshold = mostly_first(support.thresholds);
  fit_to_budget(options);
}

std::vector<std::string> draw_tuning(const Support& support) {
  std::map<std::string, std::vector<std::string>> by_key;
  for (const std::string& choice : support.tuning)
    by_key[choice.substr(0, choice.find('='))].push_back(choice);
  std::vector<std::string> tuning;
  for (const auto& [key, choices] : by_key) {
    if (chance(50)) tuning.push_back(draw::element(choices));
  }
  return tuning;
}

void set_heads(CacheSetup& setup, const Support& support, Index kv_heads, Index group, Index dim) {
  group =
      support.groups.empty() ? std::min(group, support.max_group) : nearest(support.groups, group);
  setup.heads = {kv_heads * group, kv_heads, nearest(support.head_dims, dim)};
  setup.scale = setup.usual_scale();
}

void set_batch(Plan& plan, const Support& support, Index batch) {
  plan.setup.batch = std::min(batch, support.max_batch);
  for (Index s = 0; s < plan.setup.batch; ++s) plan.seeds.push_back(draw::seed());
}

/// Mostly a few tokens; else around a warp or a tile, where loops have their edges.
Index draw_budget() {
  const Index kind = between(0, 99);
  if (kind < 55) return between(1, 8);
  if (kind < 80) return between(9, 24);
  return (kind < 93 ? 32 : kind < 98 ? 64 : 128) + between(-2, 3);
}

Plan draw_small(const Support& support) {
  Plan plan;
  CacheSetup& setup = plan.setup;
  const auto first_scripted = static_cast<Index>(InputKind::kNearThreshold);
  plan.inputs = static_cast<InputKind>(chance(20)   ? between(first_scripted, kInputKinds - 1)
                                       : chance(12) ? 0
                                                    : between(0, kInputKinds - 1));
  draw_types(setup, support, plan.inputs == InputKind::kNarrowGroups ? 80 : 20);
  const Index budget = setup.options.budget = draw_budget();
  draw_policy(setup.options, support);

  // A long case has fewer heads and sequences, so that no case costs much more than the others.
  const bool is_long = budget > 24;
  const Index dim = sometimes_one_of(named_dims(support), chance(70)   ? between(1, 32)
                                                          : chance(60) ? one_of({64, 128})
                                                                       : between(33, kUsualDim));
  const Index group =
      sometimes_one_of(named_groups(support), chance(is_long ? 12 : 30)
                                                  ? one_of({3, 4, 7, 8, between(5, kUsualGroup)})
                                                  : one_of({1, 1, 2, 3}));
  set_heads(setup, support, is_long ? one_of({1, 1, 1, 2}) : one_of({1, 1, 2, 2, 3}), group,
            is_scripted(plan.inputs) ? std::max(dim, budget + 1) : dim);
  if (chance(20)) setup.scale = draw::element<double>({1, 0.5, 0.3, 0.05});
  set_batch(plan, support, is_long ? one_of({1, 1, 1, 2}) : one_of({1, 1, 2, 2, 3, 4}));
  setup.fill = draw::element<std::uint8_t>({0xFF, 0xFF, 0x7F});
  setup.tuning = draw_tuning(support);

  // Faults in moving a token or clearing its slot show only at the next eviction.
  const Index length =
      budget + 1 + between(0, is_long ? 1 : 3) * setup.options.drop + between(0, 8);
  plan.script = *scripts(setup, setup.batch * length);
  return plan;
}

/// A prompt, then a few single steps, in every sequence.
void set_prompt(Plan& plan, Index tokens) {
  const auto each = [&](Index count) {
    return Action{.tokens = std::vector<Index>(plan.setup.batch, count)};
  };
  plan.script = {each(tokens), each(1), each(1), each(1)};
}

/// A sink leaves every other token with the same count, so positions decide the whole selection.
/// The rules take the ties from opposite ends, and `by_the_paper` makes sure of the paper's.
void make_many_ties(Plan& plan, const Support& support, bool by_the_paper) {
  CacheOptions& options = plan.setup.options;
  options.budget = between(2200, 4400);
  draw_policy(options, support);
  options.window = between(1, 4);
  options.recent = 4;
  options.drop = between(options.budget / 4, options.budget / 2);
  if (by_the_paper) options.count = support.counts.front();
  plan.inputs = InputKind::kSink;

  set_heads(plan.setup, support, 1, 1, 8);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1);
}

/// A huge budget of which only the first slots are used, so the memory need never be touched.
/// The last sequence begins 2^31 or 2^32 elements into K.
void make_far_offsets(Plan& plan, const Support& support, Index batch) {
  set_heads(plan.setup, support, 2, 1, 128);
  const auto row = std::bit_floor(static_cast<std::uint64_t>(plan.setup.heads.kv_width()));
  CacheOptions& options = plan.setup.options;
  options.budget = std::min<Index>((Index{1} << 31) / static_cast<Index>(row), Index{1} << 23) - 1;
  options.drop = options.budget / 2;
  options.count = support.counts.front();
  options.threshold = support.thresholds.front();
  plan.setup.fill.reset();
  set_batch(plan, support, batch);
  set_prompt(plan, between(2, 6));
}

void make_long_sums(Plan& plan, const Support& support) {
  CacheOptions& options = plan.setup.options;
  options.budget = one_of({1024, 2048, 3072}) + between(-2, 2);
  draw_policy(options, support);
  plan.inputs = draw::element<InputKind>({InputKind::kZeroQueries, InputKind::kRepeatedKeys,
                                          InputKind::kHugeValues, InputKind::kRisingLogits,
                                          InputKind::kGaussian});
  set_heads(plan.setup, support, 1, one_of({1, 2}), 16);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1);
}

/// The paper's sizes and above. Most tokens are marked low on most steps, so with the paper's
/// rule, which `by_the_paper` asks for, the counts of the oldest are sure to pass 255.
void make_wide_counters(Plan& plan, const Support& support, bool by_the_paper) {
  CacheOptions& options = plan.setup.options;
  options.budget = between(520, 640);
  draw_policy(options, support);
  options.window = by_the_paper ? 400 : between(260, 900);
  options.recent = 10;
  options.drop = options.budget / 2;
  plan.inputs = draw::element<InputKind>(
      {InputKind::kGaussian, InputKind::kPeaked, InputKind::kRepeatedKeys});
  if (by_the_paper) {
    options.count = support.counts.front();
    plan.inputs = InputKind::kPeaked;
  }
  set_heads(plan.setup, support, 1, one_of({1, 4}), 64);
  set_batch(plan, support, 1);
  set_prompt(plan, options.budget + 1 + 2 * options.drop);
}

/// The largest group and head dimension at once, over a whole tile of slots, is what needs the most
/// registers and shared memory.
void make_widest_heads(Plan& plan, const Support& support) {
  plan.setup.options.budget = 255;
  draw_policy(plan.setup.options, support);
  const auto largest = [](const std::vector<Index>& named, Index usual) {
    return named.empty() ? usual : named.back();
  };
  set_heads(plan.setup, support, 1, largest(named_groups(support), kUsualGroup),
            largest(named_dims(support), kUsualDim));
  set_batch(plan, support, 1);
  set_prompt(plan, plan.setup.options.budget - 1);
}

/// Many kernels come with pages and splits of hundreds of tokens, and no way to make them tiny. So
/// these rows cross several, with unequal lengths and more than one head. They are too few to
/// leave their inputs to chance: the first are the hardest on a merge.
Plan draw_long_rows(const Support& support, Index turn) {
  using enum InputKind;
  constexpr std::array kInputs{kExtremeLogits, kGaussian,    kDistantLogits, kHugeValues,
                               kRisingLogits,  kZeroQueries, kPeaked,        kSink};
  Plan plan{.inputs = kInputs[turn % std::ssize(kInputs)]};
  draw_types(plan.setup, support, 0);
  const Index length =
      std::max(2 * support.largest_page.value_or(1), one_of({512, 1024})) + between(3, 40);
  plan.setup.options.budget = length;
  draw_policy(plan.setup.options, support);
  // For the page size. A whole cache's tuning is there to make its splits tiny.
  if (support.largest_page) plan.setup.tuning = draw_tuning(support);
  set_heads(plan.setup, support, 2, one_of({1, 2}), 16);
  set_batch(plan, support, 2);
  set_prompt(plan, length - 1);
  if (plan.setup.batch > 1) plan.script.front().tokens[between(0, 1)] = length / 2;
  return plan;
}

Plan draw_large(const Support& support, Index index) {
  Plan plan;
  draw_types(plan.setup, support, 15);
  switch (index % 5) {
    case 0: make_far_offsets(plan, support, 2); break;
    case 1: make_far_offsets(plan, support, 3); break;
    case 2: make_wide_counters(plan, support, index % 10 < 5); break;
    case 3: make_many_ties(plan, support, index % 10 < 5); break;
    default: (index % 10 < 5 ? make_long_sums : make_widest_heads)(plan, support); break;
  }
  return plan;
}

}  // namespace

rc::Gen<Plan> plans(const Support& support, Tier tier, Index index) {
  return rc::gen::exec([&support, tier, index] {
    if (tier == Tier::kSmall) {
      return index % kLongRowsEvery == kFirstLongRows
                 ? draw_long_rows(support, index / kLongRowsEvery)
                 : draw_small(support);
    }
    // Long rows replace the far offsets, which a pool of live pages does not have. They take up the
    // inputs where the small tier's leave off.
    if (support.largest_page && index % 5 < 2) {
      const Index first_turn = default_cases(Tier::kSmall) / kLongRowsEvery;
      return draw_long_rows(support, first_turn + index / 5 * 2 + index % 5);
    }
    return draw_large(support, index);
  });
}

}  // namespace scissorhands
