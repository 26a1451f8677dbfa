#include "oracle/compare/comparison_report.hpp"

#include <fmt/core.h>

#include "oracle/cases/verdict_report.hpp"

namespace scissorhands {
namespace {

void add_stages(Section& section, const std::map<std::string, double>& allowances) {
  Table table{.header = {"stage", "allowance used"}};
  JsonMembers members;
  for (const auto& [stage, used] : allowances) {
    table.rows.push_back({stage, fmt::format("{:.3f}", used)});
    members.emplace_back(stage, used);
  }
  if (section.verdict == Verdict::kPass) section.tables.push_back(table);
  section.json.emplace_back("stages", Json::object(members));
}

void add_drift(Section& section, const std::optional<Drift>& drift) {
  if (!drift) {
    section.json.emplace_back("drift", Json());
    return;
  }
  const auto steps = static_cast<double>(drift->steps);
  const double agreement = static_cast<double>(drift->same_top) / steps;
  section.tables.push_back(
      {{"drift from a reference that follows its evictions", ""},
       {{"largest logit error", fmt::format("{:.3g}", drift->largest_logit_error)},
        {"mean KL, in nats", fmt::format("{:.3g}", drift->total_kl / steps)},
        {"same top token", fmt::format("{:.2f}%", 100 * agreement)},
        {"that reference's perplexity", fmt::format("{:.4f}", drift->followed.perplexity())}}});
  section.json.emplace_back("drift",
                            Json::object({{"largest_logit_error", drift->largest_logit_error},
                                          {"kl", drift->total_kl / steps},
                                          {"top1_agreement", agreement},
                                          {"perplexity", drift->followed.perplexity()}}));
}

}  // namespace

Section present(const Comparison& result, std::string_view subject_argument) {
  Section section = start_verdict(
      "Comparison on a model",
      "The float64 reference runs the model. The subject does every layer's attention and eviction "
      "on the real activations, and each step is judged. The gap between the full cache and the "
      "reference is what compression costs; the gap between the reference and the subject comes "
      "from rounding, and from evictions that it left open.",
      result.verdict);
  section.headline =
      result.verdict == Verdict::kPass
          ? fmt::format("{} agreed with the oracle on {} in every {}", result.subject.name,
                        counted(result.steps, "step"), result.whole_model ? "stage" : "layer")
      : result.verdict == Verdict::kFail
          ? fmt::format("{} left the oracle's bounds", result.subject.name)
          : result.reason;
  add_subject(section, result.subject, result.tally.virtual_run, true);
  const Support& support = result.subject.support;
  add_tally(section, result.tally, result.steps, Role::kCache, support.policy);
  add_reach(section, result.tally.reach, support.role(), support.policy);
  section.tables.front().rows.push_back(
      {"heads that evicted", fmt::format("{} of {}", result.heads_that_evicted, result.heads)});
  JsonMembers perplexities{{"full", {}}, {"reference", {}}, {"subject", {}}};
  if (const auto& perplexity = result.perplexity) {
    const auto row = [](const char* label, double value) {
      return std::vector<std::string>{label, fmt::format("{:.4f}", value)};
    };
    section.tables.push_back(
        {{"cache", "perplexity"},
         {row("full, float64", perplexity->full), row("budgeted, reference", perplexity->reference),
          row("budgeted, subject", perplexity->subject)}});
    perplexities = {{"full", perplexity->full},
                    {"reference", perplexity->reference},
                    {"subject", perplexity->subject}};
  }
  section.json.insert(section.json.end(), {{"heads", result.heads},
                                           {"heads_that_evicted", result.heads_that_evicted},
                                           {"reason", result.reason},
                                           {"perplexity", Json::object(perplexities)}});
  section.json.emplace_back("scope", result.whole_model ? "model" : "attention");
  if (result.whole_model) {
    add_drift(section, result.drift);
    add_stages(section, result.stage_allowances);
    add_failure(section, report_failure(result.failure));
  } else {
    add_failure(section, report_failure(result.counterexample, result.subject, subject_argument));
  }
  return section;
}

}  // namespace scissorhands
