#include "oracle/report/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "oracle/host/installation.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kMostCallsShown = 12;

/// What was done to expose stray reads and writes.
std::string memory_checks(const SubjectInfo& subject) {
  if (subject.attend_only && subject.attend_only->poisons) return "unused slots poisoned";
  return subject.checks_memory ? "poisoned and guarded" : "memory not checked";
}

void add_subject(Section& section, const SubjectInfo& subject) {
  Table& table = section.tables.emplace_back();
  table.rows = {{"subject", subject.name},
                {"ran on", subject.device},
                {"profile", subject.profile},
                {"memory", memory_checks(subject)}};
  if (subject.attend_only) table.rows.push_back({"judged", "attention only; the oracle evicted"});
  section.json.insert(section.json.end(), {{"subject", subject.name},
                                           {"ran_on", subject.device},
                                           {"profile", subject.profile},
                                           {"memory_checked", subject.checks_memory},
                                           {"attends_only", subject.attend_only.has_value()}});
}

void add_looser_profile(Section& section, const std::optional<std::string>& profile) {
  section.json.emplace_back("passes_under", profile);
  if (!profile) return;
  section.details += fmt::format(
      "\nThis run would pass under the profile {}. Declare that only if the kernel is meant to "
      "round so.\n",
      *profile);
}

void add_tally(Section& section, const Tally& tally, Index steps) {
  if (section.tables.empty()) section.tables.emplace_back();
  auto& rows = section.tables.front().rows;
  rows.push_back({"steps", with_commas(steps)});
  rows.push_back(
      {"evictions", fmt::format("{}, of which {:.1f}% undetermined", with_commas(tally.evictions),
                                100 * tally.undetermined_share())});
  if (section.verdict == "pass") {
    rows.push_back({"allowance used",
                    fmt::format("{:.3f} of the error bound, at most", tally.allowance_used)});
  }
  section.json.insert(section.json.end(), {{"steps", steps},
                                           {"evictions", tally.evictions},
                                           {"allowance_used", tally.allowance_used},
                                           {"undetermined_share", tally.undetermined_share()}});
}

Section start(std::string title, std::string introduction, Verdict verdict) {
  return {.title = std::move(title),
          .introduction = std::move(introduction),
          .verdict = std::string(name(verdict)),
          .json = {{"verdict", name(verdict)}}};
}

std::string place_of(const Failure& failure) {
  std::string place = fmt::format("{} at step {}", name(failure.kind), failure.step);
  if (failure.step == 0) place = fmt::format("{} outside any step", name(failure.kind));
  if (failure.layer) place += fmt::format(", layer {}", *failure.layer);
  if (failure.stage) place += ", " + *failure.stage;
  if (failure.sequence) place += fmt::format(", sequence {}", *failure.sequence);
  if (failure.head)
    place += fmt::format(", {} head {}", failure.kind == Failure::Kind::kOutput ? "query" : "KV",
                         *failure.head);
  return place;
}

JsonMembers members_of(const Failure& failure) {
  return {
      {"kind", name(failure.kind)}, {"step", failure.step},         {"head", failure.head},
      {"message", failure.message}, {"layer", failure.layer},       {"sequence", failure.sequence},
      {"element", failure.element}, {"position", failure.position}, {"expected", failure.expected},
      {"actual", failure.actual},   {"stage", failure.stage}};
}

std::string describe_calls(const Case& test) {
  std::vector<std::string> calls;
  for (const Call& call : test.calls) {
    if (calls.size() == kMostCallsShown) {
      calls.push_back(fmt::format("and {} more", test.calls.size() - kMostCallsShown));
      break;
    }
    calls.push_back(call.reset ? fmt::format("reset {}", *call.reset)
                               : fmt::format("feed {}", fmt::join(call.feed.tokens, "+")));
  }
  return calls.empty() ? "none" : fmt::format("{}", fmt::join(calls, ", "));
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-#").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain) && !text.starts_with('#')) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

std::string replay_command(const Path& file, const SubjectInfo& subject,
                           std::string_view subject_argument) {
  const bool assumed = subject.profile_is_assumed;
  // A subject behind a socket lives in the Python program that started this one.
  if (subject_argument.starts_with("fd:")) {
    return fmt::format("scissorhands.replay(subject, {}{})", Json(file.string()).text(),
                       assumed ? ", profile=" + Json(subject.profile).text() : "");
  }
  return fmt::format("{} replay {} --subject {}{}", shell_word(typed_name()),
                     shell_word(file.string()), shell_word(subject_argument),
                     assumed ? " --profile " + shell_word(subject.profile) : "");
}

Table describe_case(const Counterexample& example, const SubjectInfo& subject,
                    std::string_view subject_argument) {
  const Case& test = example.test;
  const CacheSetup& setup = test.setup;
  auto options = to_text(setup.options);
  std::vector<std::string> settings;
  for (const std::string_view option : kCacheOptionNames) {
    if (option != "policy")
      settings.push_back(fmt::format("{}={}", option, options[std::string(option)]));
  }
  settings.insert(settings.end(), setup.tuning.begin(), setup.tuning.end());
  const std::string shrunk = test.tokens() < example.original_tokens
                                 ? fmt::format(" (shrunk from {})", example.original_tokens)
                                 : "";
  Table table{
      .rows = {{"case", fmt::format("{}{} in {}: {}", counted(test.tokens(), "token"), shrunk,
                                    counted(setup.batch, "sequence"), describe_calls(test))},
               {"shape", fmt::format("{}, {}, dimension {}, {}, scale {:.3g}{}",
                                     counted(setup.heads.query_heads, "query head"),
                                     counted(setup.heads.kv_heads, "KV head"), setup.heads.head_dim,
                                     name(setup.type), setup.scale,
                                     setup.scale == setup.usual_scale() ? "" : " (not 1/√D)")},
               {"options", fmt::format("{}", fmt::join(settings, " "))},
               {"inputs", test.inputs}}};
  if (example.saved_as) {
    table.rows.push_back({"replay", replay_command(*example.saved_as, subject, subject_argument)});
  }
  return table;
}

/// For the failures whose cause is easy to mistake.
std::string_view advice(const Counterexample& example, const SubjectInfo& subject) {
  if (subject.attend_only && subject.attend_only->poisons && example.test.setup.fill != 0 &&
      !std::isfinite(example.failure.actual.value_or(0))) {
    return "\nThe slots that hold no token are poisoned, and 0 × NaN is NaN: mask the loads, and "
           "not\nonly the weights. A subject whose pool is always finite may opt out of the "
           "poison.\n";
  }
  if (example.failure.kind == Failure::Kind::kError && !subject.support.limits_head_dim) {
    return "\nIf the kernel is not meant for this shape or type, declare the head dimensions, "
           "groups\nand types that it takes. No others are then drawn.\n";
  }
  return "";
}

void add_counterexample(Section& section, const std::optional<Counterexample>& example,
                        const SubjectInfo& subject, std::string_view subject_argument) {
  std::vector<Json> failures;
  if (example) {
    section.details =
        fmt::format("{}:\n  {}\n\n{}", place_of(example->failure), example->failure.message,
                    to_text(describe_case(*example, subject, subject_argument)));
    section.details += advice(*example, subject);
    JsonMembers members = members_of(example->failure);
    members.insert(members.end(),
                   {{"tokens", example->test.tokens()},
                    {"sequences", example->test.setup.batch},
                    {"original_tokens", example->original_tokens},
                    {"case", example->saved_as ? Json(example->saved_as->string()) : Json()}});
    failures.push_back(Json::object(members));
  }
  section.json.emplace_back("failures", Json::array(failures));
}

/// One that no case repeats.
void add_failure(Section& section, const std::optional<Failure>& failure) {
  std::vector<Json> failures;
  if (failure) {
    section.details = fmt::format("{}:\n  {}\n", place_of(*failure), failure->message);
    failures.push_back(Json::object(members_of(*failure)));
  }
  section.json.emplace_back("failures", Json::array(failures));
}

void add_stages(Section& section, const std::map<std::string, double>& allowances) {
  Table table{.header = {"stage", "allowance used"}};
  JsonMembers members;
  for (const auto& [stage, used] : allowances) {
    table.rows.push_back({stage, fmt::format("{:.3f}", used)});
    members.emplace_back(stage, used);
  }
  if (section.verdict == "pass") section.tables.push_back(table);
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

Section present(const CheckResult& result, std::string_view subject_argument) {
  Section section = start(
      "Property tests",
      "Generated cases, most of them small and awkward, run through the subject (the kernels under "
      "test) in lock step with a float64 oracle. Every output must lie within a bound derived from "
      "the subject's profile, the arithmetic that it declares. Every eviction must be one that "
      "correct arithmetic could make; it is undetermined if rounding allows more than one.",
      result.verdict);
  section.headline = result.verdict == Verdict::kPass
                         ? fmt::format("{} agreed with the oracle on {}", result.subject.name,
                                       counted(result.cases, "case"))
                     : result.verdict == Verdict::kFail
                         ? fmt::format("{} failed case {}", result.subject.name,
                                       with_commas(result.cases + result.unsupported))
                         : "no case could be judged";
  add_subject(section, result.subject);
  if (result.unsupported > 0) {
    section.tables.front().rows.push_back(
        {"not judged",
         fmt::format("{}; the first: {}", counted(result.unsupported, "case"), result.reason)});
  }
  section.json.insert(
      section.json.end(),
      {{"cases", result.cases}, {"unsupported", result.unsupported}, {"reason", result.reason}});
  add_tally(section, result.tally, result.tally.steps);
  add_counterexample(section, result.counterexample, result.subject, subject_argument);
  add_looser_profile(section, result.passes_under);
  return section;
}

Section present(const Comparison& result, std::string_view subject_argument) {
  Section section = start(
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
  add_subject(section, result.subject);
  add_tally(section, result.tally, result.steps);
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
    add_failure(section, result.failure);
  } else {
    add_counterexample(section, result.counterexample, result.subject, subject_argument);
  }
  return section;
}

Section present(const Outcome& outcome, const std::optional<std::string>& passes_under) {
  Section section = start("Trace", "", outcome.verdict);
  section.headline =
      outcome.verdict == Verdict::kPass ? "the trace agrees with the oracle" : outcome.reason;
  add_tally(section, outcome.tally, outcome.tally.steps);
  if (outcome.failure) section.headline = "the trace leaves the oracle's bounds";
  section.json.emplace_back("reason", outcome.reason);
  add_failure(section, outcome.failure);
  add_looser_profile(section, passes_under);
  return section;
}

std::string to_junit(const Section& section, std::string_view subject, std::string_view test) {
  const bool failed = section.verdict == "fail";
  const bool not_judged = !failed && section.verdict != "pass";
  const std::string text = escape_markup(to_text(section));
  const std::string body =
      failed || not_judged
          ? fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", failed ? "failure" : "error",
                        section.verdict, escape_markup(section.headline), text)
          : fmt::format("<system-out>{}</system-out>", text);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="scissorhands" tests="1" failures="{:d}" errors="{:d}" skipped="0">
<testcase classname="{}" name="{}">{}</testcase>
</testsuite>
</testsuites>
)",
                     failed, not_judged, escape_markup(subject), escape_markup(test), body);
}

}  // namespace scissorhands
