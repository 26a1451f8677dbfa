// Quality under several cache settings, measured a unit at a time: a window of text, or a
// question. A summary depends on the plan and the units alone, so it needs no model.
#pragma once

#include "oracle/contract/virtual_run.hpp"
#include "oracle/quality/paired.hpp"
#include "reference/cache/options.hpp"
#include "reference/checkpoint/config.hpp"

namespace scissorhands {

/// The task whose questions are made, and not read. Its units are in order of depth.
inline constexpr std::string_view kNeedleTask = "needle";

/// How far through the story that question has its passkey, from 0 to 1.
inline double needle_depth(Index question, Index count) {
  return count == 1 ? 0.5 : static_cast<double>(question) / static_cast<double>(count - 1);
}

/// Sizes are for the longest unit.
struct Setting {
  std::string policy, kv;
  std::string budget_asked;     ///< empty for a cache without a budget
  std::string changes;          ///< its other options, where they are not the defaults
  std::optional<Index> budget;  ///< the layers' mean, in tokens
  Index cache_bytes = 0;

  bool operator==(const Setting&) const = default;
};

struct SweepPlan {
  std::string task;               ///< empty for perplexity
  std::vector<Setting> settings;  ///< distinct; the baseline, if any, is the first
  std::vector<Index> asked;       ///< for each combination that was asked for, its setting
  bool has_baseline = true;
  bool has_logits = true;  ///< so that KL and agreement are known
  Index longest = 0;       ///< tokens in a unit
  std::string cluster;     ///< what the intervals are over: "document", "window" or "question"
  std::string device, ran_on;
  std::optional<std::string> virtual_gpu;  ///< the card; no time is shown beside one
  std::optional<Index> prompt_tokens;      ///< of the longest unit, if all settings have a prompt
};

/// One setting on one unit. Over a window's tokens: the negative log-likelihood, the KL from the
/// baseline, and the steps with its top token. Of a question: whether it was right, whether it was
/// once normalised by length, and whether the answer was the baseline's.
struct Scores {
  double main = 0, second = 0, same = 0, seconds = 0;
};

struct SweepUnit {
  Index cluster = 0;
  Index count = 0;             ///< tokens scored, or 1
  std::vector<Scores> scores;  ///< for each setting
  VirtualRun virtual_run;
};

struct PlannedSweep {
  SweepPlan plan;
  std::vector<CacheRequest> caches;  ///< for each setting
};

/// The baseline is the full cache in the widest float format of `caches`, or in `beside_quantised`
/// if they all quantise.
PlannedSweep plan_sweep(std::span<const CacheRequest> caches, const ModelConfig& model,
                        Index longest, bool with_baseline, KvFormat beside_quantised);

/// Relative to the baseline: the rise in perplexity, or the fall in accuracy.
struct Loss {
  double value = 0;
  std::optional<double> low, high;  ///< the paired 95% interval
};

struct SettingResult {
  Mean main, second, same;
  std::optional<Loss> loss;
  double seconds = 0;
};

/// Some neighbouring questions of the task needle.
struct DepthBand {
  double depth = 0;  ///< their mean
  Index questions = 0;
  std::vector<double> found;  ///< for each setting, how many passkeys
};

struct Sweep {
  SweepPlan plan;
  Index count = 0;  ///< tokens or questions
  Index clusters = 0;
  std::vector<SettingResult> results;  ///< for each setting
  VirtualRun virtual_run;
  std::vector<DepthBand> depths;  ///< at most ten, and none but for the task needle

  /// The one of fewest bytes, among those asked for, whose whole interval is within `most`.
  std::optional<Index> smallest_within(double most) const;
};

/// `units` are in order.
Sweep summarise(const SweepPlan& plan, std::span<const SweepUnit> units);

}  // namespace scissorhands
