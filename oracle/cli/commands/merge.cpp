#include "oracle/cases/check_records.hpp"
#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/sweep_output.hpp"
#include "oracle/cli/verdict_output.hpp"
#include "oracle/quality/sweep_records.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

Exit run(Invocation& call) {
  read_max_loss(call);
  const Results joined = join_shards({call.operands().begin(), call.operands().end()});
  const JsonMembers origin{{"merged", Json::object({{"command", joined.header.command},
                                                    {"shards", joined.header.shard.count},
                                                    {"options", Json::copy_of(joined.options)}})}};
  const bool is_check = joined.header.command == "check";
  if (const char* stray = is_check ? "max-loss" : "junit"; call.has(stray)) {
    throw InputError("--{}: does not apply to the results of {}", stray,
                     quote(joined.header.command));
  }
  call.warn_if_given("seed", "the shards were run with their own");
  if (joined.has_units_of_unknown_weights && !joined.header.weights.empty()) {
    call.note(
        "warning: an earlier version made some of these results, and recorded only a sample of "
        "the weights; if they may have been edited since, run those shards afresh");
  }
  if (is_check) {
    call.warn_if_given("out", "the results of check are merged without writing a file there");
    Section section = check_report_of(joined);
    section.json.push_back(origin.front());
    return conclude(call, section, "check");
  }
  show(call, sweep_of(joined), origin);
  return Exit::kDone;
}

}  // namespace

Command merge_command() {
  return {.name = "merge",
          .summary = "Join the shards of an eval or a check into the unsharded result",
          .operand = "FILES...",
          .options = {max_loss_option(), out_option("a sweep's CSV and plot go"), junit_option()},
          .example = "scissorhands merge sweep.shard-*.jsonl --max-loss 1%",
          .run = run};
}

}  // namespace scissorhands
