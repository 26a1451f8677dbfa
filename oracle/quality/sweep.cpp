#include "oracle/quality/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/contract/requests.hpp"
#include "reference/cache/footprint.hpp"

namespace scissorhands {
namespace {

Setting setting_of(const CacheRequest& cache, const ModelConfig& model, Index longest) {
  Setting setting{.policy = cache.policy,
                  .kv = std::string(name(cache.kv)),
                  .budget = mean_budget(cache, model.layers, longest),
                  .cache_bytes = cache_bytes(cache, model, longest)};
  if (setting.budget) setting.budget_asked = cache.budget.text();
  setting.changes = describe_changes(cache);
  return setting;
}

/// The mean of value(unit) over the units' tokens or questions.
template <class Value>
Mean over_clusters(std::span<const SweepUnit> units, const Value& value) {
  std::vector<Cluster> clusters;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (i == 0 || units[i].cluster != units[i - 1].cluster) clusters.emplace_back();
    clusters.back().total += value(units[i]);
    clusters.back().count += static_cast<double>(units[i].count);
  }
  return mean_of(clusters);
}

Loss rise_in_perplexity(std::span<const SweepUnit> units, std::size_t s) {
  const Mean difference = over_clusters(
      units, [&](const SweepUnit& unit) { return unit.scores[s].main - unit.scores[0].main; });
  if (!difference.margin) return {std::expm1(difference.value)};
  return {std::expm1(difference.value), std::expm1(difference.value - *difference.margin),
          std::expm1(difference.value + *difference.margin)};
}

/// Agresti and Min's interval for paired proportions adds half a question to each of the four
/// outcomes. Student's would have no width where no answer differs, however few were asked.
/// Accuracy cannot fall by more than all of itself, so the interval ends there at the latest.
std::optional<Loss> fall_in_accuracy(std::span<const SweepUnit> units, std::size_t s,
                                     double baseline) {
  constexpr double kNormalQuantile = 1.959963984540054;
  if (baseline == 0) return std::nullopt;
  if (s == 0) return Loss{0, 0, 0};
  double lost = 0;  // the questions lost, less those gained
  double differing = 1;
  for (const SweepUnit& unit : units) {
    lost += unit.scores[0].main - unit.scores[s].main;
    differing += std::abs(unit.scores[0].main - unit.scores[s].main);
  }
  const auto asked = static_cast<double>(units.size());
  const double n = asked + 2;
  const double margin = kNormalQuantile * std::sqrt(differing - lost * lost / n);
  return Loss{lost / asked / baseline, (lost - margin) / n / baseline,
              std::min((lost + margin) / n / baseline, 1.0)};
}

std::vector<DepthBand> bands_of_depth(std::span<const SweepUnit> units) {
  constexpr Index kMostBands = 10;
  const Index count = std::ssize(units);
  std::vector<DepthBand> bands(std::min(count, kMostBands));
  for (Index i = 0; i < count; ++i) {
    DepthBand& band = bands[i * std::ssize(bands) / count];
    band.depth += needle_depth(i, count);
    ++band.questions;
    band.found.resize(units[i].scores.size());
    for (std::size_t s = 0; s < band.found.size(); ++s) band.found[s] += units[i].scores[s].main;
  }
  for (DepthBand& band : bands) band.depth /= static_cast<double>(band.questions);
  return bands;
}

}  // namespace

PlannedSweep plan_sweep(std::span<const CacheRequest> caches, const ModelConfig& model,
                        Index longest, bool with_baseline, KvFormat beside_quantised) {
  PlannedSweep sweep{.plan = {.has_baseline = with_baseline, .longest = longest}};
  std::vector<Setting>& settings = sweep.plan.settings;
  const auto add = [&](const CacheRequest& cache) {
    const Setting setting = setting_of(cache, model, longest);
    const Index index = std::ranges::find(settings, setting) - settings.begin();
    if (index == std::ssize(settings)) {
      settings.push_back(setting);
      sweep.caches.push_back(cache);
    }
    return index;
  };
  if (with_baseline) {
    const KvFormat widest = std::ranges::min(caches, {}, &CacheRequest::kv).kv;
    add({.policy = "full", .kv = is_quantised(widest) ? beside_quantised : widest});
  }
  for (const CacheRequest& cache : caches) sweep.plan.asked.push_back(add(cache));
  return sweep;
}

Sweep summarise(const SweepPlan& plan, std::span<const SweepUnit> units) {
  Sweep sweep{plan};
  if (plan.task == kNeedleTask) sweep.depths = bands_of_depth(units);
  for (std::size_t i = 0; i < units.size(); ++i) {
    sweep.count += units[i].count;
    sweep.virtual_run += units[i].virtual_run;
    if (i == 0 || units[i].cluster != units[i - 1].cluster) ++sweep.clusters;
  }
  for (std::size_t s = 0; s < plan.settings.size(); ++s) {
    const auto mean = [&](double Scores::* score) {
      return over_clusters(units, [&](const SweepUnit& unit) { return unit.scores[s].*score; });
    };
    SettingResult& result = sweep.results.emplace_back(
        SettingResult{mean(&Scores::main), mean(&Scores::second), mean(&Scores::same)});
    for (const SweepUnit& unit : units) result.seconds += unit.scores[s].seconds;
    if (!plan.has_baseline) continue;
    result.loss = plan.task.empty() ? rise_in_perplexity(units, s)
                                    : fall_in_accuracy(units, s, sweep.results[0].main.value);
  }
  return sweep;
}

std::optional<Index> Sweep::smallest_within(double most) const {
  std::optional<Index> best;
  for (const Index s : plan.asked) {
    const std::optional<Loss>& loss = results[s].loss;
    if (!loss || !loss->high || *loss->high > most) continue;
    if (s > 0 && plan.settings[s].cache_bytes >= plan.settings[0].cache_bytes) continue;
    if (!best || plan.settings[s].cache_bytes < plan.settings[*best].cache_bytes) best = s;
  }
  return best;
}

}  // namespace scissorhands
