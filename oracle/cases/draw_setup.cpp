#include "oracle/cases/draw_setup.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "oracle/cases/draw.hpp"
#include "oracle/contract/fields.hpp"

namespace scissorhands {
namespace {

using draw::between;
using draw::chance;
using draw::one_of;

// These are the largest that are drawn for a subject that declares no limit.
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

/// A field that the subject has not declared makes no draw, so a new one changes no older
/// subject's cases.
void draw_unusual_values(CacheSetup& setup, const Support& support) {
  for (const Field& field : fields()) {
    const auto is_taken = [&](const auto& text) {
      CacheSetup trial = setup;
      field.read(trial, text, field.name);
      return field.is_taken == nullptr || field.is_taken(trial, support);
    };
    if (!field.unusual.empty() && std::ranges::all_of(field.unusual, is_taken) && chance(20))
      field.read(setup, draw::element(field.unusual), field.name);
  }
}

std::uint8_t draw_fill() { return draw::element<std::uint8_t>({0xFF, 0xFF, 0x7F}); }

}  // namespace

void draw_types(CacheSetup& setup, const Support& support, Index quantised_percent) {
  setup.type = draw::element(support.types);
  setup.options.kv = kv_format_of(setup.type);
  std::vector<KvFormat> quantised;
  std::ranges::copy_if(support.formats, std::back_inserter(quantised), is_quantised);
  if (quantised.empty()) return;
  if (chance(quantised_percent) || std::ranges::count(support.formats, setup.options.kv) == 0) {
    // A choice of one makes no draw, so that it leaves the later draws of a seed as they are.
    setup.options.kv = quantised.size() == 1 ? quantised.front() : draw::element(quantised);
  }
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
  kv_heads = std::min(kv_heads, support.max_kv_heads);
  group =
      support.groups.empty() ? std::min(group, support.max_group) : nearest(support.groups, group);
  setup.heads = {kv_heads * group, kv_heads, nearest(support.head_dims, dim)};
  setup.attention.scale = usual_scale(setup.heads.head_dim);
}

void set_batch(Plan& plan, const Support& support, Index batch) {
  plan.setup.batch = std::min(batch, support.max_batch);
  for (Index s = 0; s < plan.setup.batch; ++s) plan.seeds.push_back(draw::seed());
}

void set_widest_heads(CacheSetup& setup, const Support& support) {
  const auto largest = [](const std::vector<Index>& named, Index usual) {
    return named.empty() ? usual : named.back();
  };
  set_heads(setup, support, 1, largest(named_groups(support), kUsualGroup),
            largest(named_dims(support), kUsualDim));
}

void draw_small_setup(Plan& plan, const Support& support, bool is_long, Index least_dim) {
  CacheSetup& setup = plan.setup;
  const Index dim = sometimes_one_of(named_dims(support), chance(70)   ? between(1, 32)
                                                          : chance(60) ? one_of({64, 128})
                                                                       : between(33, kUsualDim));
  const Index group =
      sometimes_one_of(named_groups(support), chance(is_long ? 12 : 30)
                                                  ? one_of({3, 4, 7, 8, between(5, kUsualGroup)})
                                                  : one_of({1, 1, 2, 3}));
  set_heads(setup, support, is_long ? one_of({1, 1, 1, 2}) : one_of({1, 1, 2, 2, 3}), group,
            std::max(dim, least_dim));
  draw_unusual_values(setup, support);
  set_batch(plan, support, is_long ? one_of({1, 1, 1, 2}) : one_of({1, 1, 2, 2, 3, 4}));
  setup.fill = draw_fill();
  setup.tuning = draw_tuning(support);
}

Index draw_size(const SizeClass& sizes) { return between(sizes.least, sizes.most); }

Plan start_plan(const Recipe& recipe, const Support& support) {
  Plan plan{.setup = recipe.setup, .inputs = recipe.inputs, .style = draw::seed()};
  CacheSetup& setup = plan.setup;
  const Index kv_heads = draw_size(recipe.kv_heads);
  const Index group = draw_size(recipe.group);
  set_heads(setup, support, kv_heads, group, draw_size(recipe.head_dim));
  if (recipe.scale) setup.attention.scale = *recipe.scale;
  if (recipe.has_unusual_scale) {
    const Field& scale = *find_field("scale");
    scale.read(setup, draw::element(scale.unusual), scale.name);
  }
  setup.fill = draw_fill();
  return plan;
}

InputKind draw_random_inputs(bool attends_only) {
  const InputKind last = attends_only ? InputKind::kNeedles : InputKind::kStrongAmongWeak;
  return static_cast<InputKind>(chance(12) ? 0 : between(0, static_cast<Index>(last)));
}

InputKind inputs_of_long_rows(Index turn) {
  using enum InputKind;
  constexpr std::array kInputs{kExtremeLogits, kGaussian,    kDistantLogits, kHugeValues,
                               kRisingLogits,  kZeroQueries, kPeaked,        kSink};
  return kInputs[turn % std::ssize(kInputs)];
}

InputKind draw_inputs_of_long_sums() {
  using enum InputKind;
  return draw::element<InputKind>(
      {kZeroQueries, kRepeatedKeys, kHugeValues, kRisingLogits, kGaussian});
}

}  // namespace scissorhands
