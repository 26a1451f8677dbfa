#include "oracle/quality/sweep_records.hpp"

#include <limits>

#include "oracle/contract/virtual_run_record.hpp"
#include "reference/text/tasks.hpp"

namespace scissorhands {
namespace {

constexpr Index kAnySize = std::numeric_limits<Index>::max();

/// Empty for text. It names the files of the report, so it must not be free text.
std::string read_task(const JsonValue& task) {
  if (task.string().empty() || task.string() == kNeedleTask) return task.string();
  return std::string(kTaskNames[parse_choice(task.string(), task.where(), kTaskNames)]);
}

SweepPlan read_plan(const JsonValue& record) {
  SweepPlan plan{.task = read_task(record["task"]),
                 .has_baseline = record["has_baseline"].boolean(),
                 .has_logits = record["has_logits"].boolean(),
                 .longest = record["longest"].integer(1),
                 .cluster = record["cluster"].string(),
                 .device = record["device"].string(),
                 .ran_on = record["ran_on"].string()};
  if (record["virtual_gpu"]) plan.virtual_gpu = record["virtual_gpu"].string();
  if (record["prompt_tokens"])
    plan.prompt_tokens = record["prompt_tokens"].integer(1, plan.longest);
  for (const JsonValue& one : record["settings"].elements()) {
    plan.settings.push_back({one["policy"].string(), one["kv"].string(),
                             one["budget_asked"].string(), one["changes"].string(),
                             one["budget"] ? std::optional(one["budget"].integer(1)) : std::nullopt,
                             one["cache_bytes"].integer(1, kAnySize)});
  }
  for (const JsonValue& index : record["asked"].elements()) {
    plan.asked.push_back(index.integer(0, std::ssize(plan.settings) - 1));
  }
  if (plan.asked.empty()) record["asked"].refuse("is empty");
  return plan;
}

}  // namespace

Json record_of(const SweepPlan& plan) {
  const auto of_setting = [](const Setting& setting) {
    return JsonMembers{{"policy", setting.policy},
                       {"kv", setting.kv},
                       {"budget_asked", setting.budget_asked},
                       {"changes", setting.changes},
                       {"budget", setting.budget},
                       {"cache_bytes", setting.cache_bytes}};
  };
  JsonMembers members{{"task", plan.task},
                      {"settings", objects_of(plan.settings, of_setting)},
                      {"asked", Json::array({plan.asked.begin(), plan.asked.end()})},
                      {"has_baseline", plan.has_baseline},
                      {"has_logits", plan.has_logits},
                      {"longest", plan.longest},
                      {"cluster", plan.cluster},
                      {"device", plan.device},
                      {"ran_on", plan.ran_on}};
  // The record is part of a run's fingerprint, so that of a run without these must not change.
  if (plan.virtual_gpu) members.emplace_back("virtual_gpu", *plan.virtual_gpu);
  if (plan.prompt_tokens) members.emplace_back("prompt_tokens", *plan.prompt_tokens);
  return Json::object(members);
}

JsonMembers record_of(const SweepUnit& unit) {
  JsonMembers members{{"cluster", unit.cluster},
                      {"count", unit.count},
                      {"scores", Json::array(map_each(unit.scores, [](const Scores& s) {
                         return Json::array({s.main, s.second, s.same, s.seconds});
                       }))}};
  add_to_record(members, unit.virtual_run);
  return members;
}

SweepUnit read_unit(const JsonValue& record, const SweepPlan& plan) {
  SweepUnit unit{record["cluster"].integer(0), record["count"].integer(1)};
  unit.virtual_run = read_virtual_run(record);
  for (const JsonValue& scores : record["scores"].elements()) {
    const std::vector<JsonValue> four = scores.elements();
    if (four.size() != 4) scores.refuse("must have four numbers");
    unit.scores.push_back({four[0].real(), four[1].real(), four[2].real(), four[3].real()});
  }
  if (unit.scores.size() != plan.settings.size()) {
    record["scores"].refuse("must have one entry for each setting");
  }
  return unit;
}

Sweep sweep_of(const Results& joined) {
  require_units(joined, joined.header.units);
  const SweepPlan plan = read_plan(joined.plan);
  std::vector<SweepUnit> units;
  units.reserve(joined.units.size());
  for (const auto& [number, record] : joined.units) units.push_back(read_unit(record, plan));
  return summarise(plan, units);
}

}  // namespace scissorhands
