#include "oracle/cli/verdict_output.hpp"

#include "oracle/report/junit.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

Exit exit_of(const Section& section) {
  if (!section.verdict || section.verdict == Verdict::kPass) return Exit::kDone;
  return section.verdict == Verdict::kFail ? Exit::kFailed : Exit::kNotRun;
}

Option junit_option() { return {"junit", "FILE", "also write the verdict as JUnit XML"}; }

Exit conclude(Invocation& call, const Section& section, std::string_view test) {
  Section shown = section;
  shown.json.emplace_back("summary", to_text(section));
  call.print(shown);
  if (!call.has("junit")) return exit_of(section);
  const std::string suite = call.has("subject") ? call.text("subject")
                            : test == "check"   ? "merged shards"
                                                : "trace";
  try {
    write_file(call.text("junit"), to_junit(section, suite, test));
  } catch (const InputError& error) {
    if (section.verdict != Verdict::kFail) throw;
    call.note(fmt::format("scissorhands: {}", error.what()));  // a failure keeps its exit code
  }
  return exit_of(section);
}

}  // namespace scissorhands
