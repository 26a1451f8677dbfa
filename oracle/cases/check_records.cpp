#include "oracle/cases/check_records.hpp"

#include "oracle/contract/virtual_run_record.hpp"

namespace scissorhands {
namespace {

SubjectInfo read_subject(const JsonValue& record) {
  SubjectInfo subject{.name = record["subject"].string(),
                      .device = record["ran_on"].string(),
                      .profile = record["profile"].string(),
                      .checks_memory = record["memory_checked"].boolean()};
  if (record["attends_only"].boolean_or(false)) {
    subject.support.attend_only = {.poisons = record["poisons"].boolean()};
  }
  subject.support.policy = record["policy"].string_or(subject.support.policy);
  if (record["virtual_gpu"]) subject.virtual_gpu = record["virtual_gpu"].string();
  return subject;
}

/// The records of the first release have none of these keys.
Reach read_reach(const JsonValue& record) {
  Reach reach;
  for (const ReachSize& size : kReachSizes) reach.*size.member = record[size.name].integer_or(0, 0);
  if (record["exercised"]) {
    for (const JsonValue& keyword : record["exercised"].elements())
      reach.exercised.insert(keyword.string());
  }
  return reach;
}

}  // namespace

Json record_of(const SubjectInfo& subject) {
  JsonMembers members{{"subject", subject.name},
                      {"ran_on", subject.device},
                      {"profile", subject.profile},
                      {"memory_checked", subject.checks_memory},
                      {"attends_only", subject.attends_only()},
                      {"poisons", subject.has_poisoned_slots()}};
  // The record is part of a run's fingerprint, so it gains a key only where that is news.
  if (subject.support.policy != kDefaultPolicy)
    members.emplace_back("policy", subject.support.policy);
  if (subject.virtual_gpu) members.emplace_back("virtual_gpu", *subject.virtual_gpu);
  return Json::object(members);
}

JsonMembers record_of(const Outcome& outcome) {
  const Tally& tally = outcome.tally;
  JsonMembers members{{"verdict", name(outcome.verdict)},
                      {"steps", tally.steps},
                      {"evictions", tally.evictions},
                      {"undetermined", tally.undetermined},
                      {"allowance_used", tally.allowance_used}};
  for (const ReachSize& size : kReachSizes)
    members.emplace_back(size.name, tally.reach.*size.member);
  members.emplace_back("exercised",
                       Json::array({tally.reach.exercised.begin(), tally.reach.exercised.end()}));
  if (!outcome.reason.empty()) members.emplace_back("reason", outcome.reason);
  add_to_record(members, tally.virtual_run);
  return members;
}

JsonMembers record_of(const Outcome& outcome, const FailureReport& report,
                      const FailurePage& page) {
  JsonMembers members = record_of(outcome);
  members.insert(members.end(), {{"details", report.details},
                                 {"failures", report.failures},
                                 {"where", page.where},
                                 {"page", page.file}});
  return members;
}

bool is_of_smaller_cases(const JsonValue& record) { return !record.contains("exercised"); }

Outcome read_outcome(const JsonValue& record) {
  // A case that was not run has no record, unless it met an obstacle and so has a reason.
  const bool has_reason = !record["reason"].string_or("").empty();
  const auto recorded = std::span(kVerdictNames).first(kVerdictNames.size() - (has_reason ? 0 : 1));
  return {.verdict = static_cast<Verdict>(
              parse_choice(record["verdict"].string(), record["verdict"].where(), recorded)),
          .tally = {record["steps"].integer(0), record["evictions"].integer(0),
                    record["undetermined"].integer(0), record["allowance_used"].real(),
                    read_reach(record), read_virtual_run(record)},
          .reason = record["reason"].string_or("")};
}

Section check_report_of(const Results& joined) {
  CheckResult result{.subject = read_subject(joined.plan)};
  for (const auto& [number, record] : joined.units) {
    result.add(number, read_outcome(record));
    if (result.verdict != Verdict::kFail && !result.obstacle) continue;
    require_units(joined, number);  // an unsharded run stops here too
    if (result.obstacle) return present(result, FailureReport{});
    Section section = present(
        result, FailureReport{record["details"].string(), Json::copy_of(record["failures"])});
    add_page(section, {record["where"].string_or(""), record["page"].string_or("")});
    return section;
  }
  require_units(joined, joined.header.units);
  result.close();
  return present(result, FailureReport{});
}

}  // namespace scissorhands
