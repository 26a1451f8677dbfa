#include <malloc.h>

#include "oracle/cases/check_records.hpp"
#include "oracle/cases/check_report.hpp"
#include "oracle/cases/failure_lead.hpp"
#include "oracle/cases/looser_profile.hpp"
#include "oracle/cli/case_output.hpp"
#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/failure_page.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/cli/flags/subject_flags.hpp"
#include "oracle/cli/long_run.hpp"
#include "oracle/cli/verdict_output.hpp"

namespace scissorhands {
namespace {

std::optional<Seconds> read_time_limit(const Invocation& call) {
  if (!call.has("seconds")) return std::nullopt;
  if (call.real("seconds") <= 0) throw InputError("--seconds: must be above 0");
  return Seconds(call.real("seconds"));
}

/// Sets the model to be like, and adds it to what decides the cases.
void read_model(Invocation& call, const Support& support, CheckRequest& request,
                Fingerprint& fingerprint) {
  const Path config = find_config(call, call.text("like"));
  request.like = read_model_shape(config);
  fingerprint.add(read_bytes(config));
  call.note("the model has " + request.like->describe());
  for (const std::string& feature : request.like->features_beyond(support)) {
    call.note(fmt::format(
        "warning: the subject does not take the model's {}, so the model's cases go without",
        feature));
  }
}

/// Each case allocates megabytes and frees them. Getting them from the system anew every time would
/// take longer than judging.
void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

Exit run(Invocation& call) {
  keep_freed_memory();
  CheckRequest request{.seed = call.seed(),
                       .tier = parse_enum<Tier>(call.text("tier"), "--tier", kTierNames),
                       .shrink = !call.has("no-shrink")};
  request.time_limit = read_time_limit(call);
  call.default_to("cases", std::to_string(default_cases(request.tier) +
                                          (call.has("like") ? kCasesLikeModel : 0)));
  request.cases = call.integer("cases", 1);
  Subject subject = open_subject(call);
  Fingerprint fingerprint;
  fingerprint.add(subject.identity()).add(call.text("tier"));
  if (call.has("like")) read_model(call, subject.info().support, request, fingerprint);
  // What Python code will load or call cannot be known, so no fingerprint covers it.
  const auto resume =
      subject.info().sources.empty() ? LongRun::Resume::kAlways : LongRun::Resume::kOnRequest;
  LongRun run(call, "check", fingerprint, request.cases, record_of(subject.info()), resume);
  if (const JsonValue* first = run.earlier(run.shard().index); first && is_of_smaller_cases(*first))
    call.note("an earlier version drew smaller cases for that file, so they are all run again");
  // A failure is run again, to shrink it, and because it may have been a --timeout. So is a case
  // that met an obstacle.
  request.recall = [&](Index index) -> std::optional<Outcome> {
    if (!run.shard().owns(index)) return Outcome{.verdict = Verdict::kNotRun};
    if (run.earlier(index) == nullptr || is_of_smaller_cases(*run.earlier(index)))
      return std::nullopt;
    Outcome outcome = read_outcome(*run.earlier(index));
    if (outcome.verdict == Verdict::kFail || outcome.met_obstacle()) return std::nullopt;
    return outcome;
  };
  const auto failed_earlier = [&](Index index) {
    const JsonValue* record = run.earlier(index);
    return record != nullptr && read_outcome(*record).verdict == Verdict::kFail;
  };
  std::optional<Outcome> failed;  // it is recorded last, with its report
  request.keep = [&](Index index, const Outcome& outcome) {
    if (outcome.failure) {
      failed = outcome;
    } else if (outcome.met_obstacle() && failed_earlier(index)) {
      call.note(fmt::format("case {} failed in an earlier run, and its record is kept",
                            with_commas(index + 1)));
    } else if (!request.recall(index)) {
      run.add(index, record_of(outcome));
    }
  };
  request.announce = [&](Index index, const Failure& failure) {
    call.note(fmt::format("case {} failed: {}{}", with_commas(index + 1),
                          report_failure(failure).details,
                          request.shrink ? "shrinking it" : "confirming it"));
  };
  CheckResult result = check(subject, request, call.progress());
  save(call, result.counterexample);
  if (result.counterexample && request.shrink && run.shard().count == 1) {
    result.passes_under = looser_profile(subject, *result.counterexample, request, call.progress());
  }
  if (result.verdict == Verdict::kPass && result.unsupported > result.cases) {
    call.note(
        fmt::format("warning: only {} of {} could be judged; declare the subject's shapes, so that "
                    "no others are drawn",
                    with_commas(result.cases), counted(result.cases + result.unsupported, "case")));
  }
  const FailureReport report = report_failure(result, call.text("subject"));
  Section section = present(result, report);
  FailurePage page;
  if (const auto& example = result.counterexample; example && example->saved_as)
    page = publish_failure(call, section, lead_of(subject, *example), *example->saved_as);
  try {
    if (failed) run.add(result.failed_case, record_of(*failed, report, page));
  } catch (const InputError& error) {
    call.note(fmt::format("warning: the failure was not recorded: {}", error.what()));
  }
  std::ranges::move(run.place(), std::back_inserter(section.json));
  if (call.has("shard")) {
    section.tables.front().rows.push_back(
        {result.ran_out_of_time ? "to resume, then merge" : "to merge", run.path().string()});
  }
  const Exit exit = conclude(
      call, section, fmt::format("check, {} tier, seed {}", call.text("tier"), request.seed));
  run.finish();
  // A launcher would end the other ranks for a shard that merely has no case of its own.
  return run.shard().index >= request.cases ? Exit::kDone : exit;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "Property-test a subject against the oracle",
      .options =
          subject_options() +
          Options{{"cases", "N",
                   fmt::format("how many to generate (default: {}, or {} in the large tier)",
                               default_cases(Tier::kSmall), default_cases(Tier::kLarge))},
                  {"seconds", "N", "stop drawing cases after this long"},
                  {"tier", "T", "small, or large for hundreds of rows and 100,000 tokens", "small"},
                  {"like", "MODEL",
                   "add cases with the heads and features of a name, folder or config.json"},
                  {"no-shrink", "",
                   "report a failing case as it was generated, and try no other profile"},
                  profile_option(),
                  out_option("a failing case and its page are saved"),
                  junit_option()} +
          long_run_options(),
      .example = "scissorhands check --subject emulated --cases 5000 --seed 7",
      .run = run};
}

}  // namespace scissorhands
