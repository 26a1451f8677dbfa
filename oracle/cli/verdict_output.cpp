#include "oracle/cli/verdict_output.hpp"

#include "oracle/report/junit.hpp"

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
  if (call.has("junit")) {
    write_file(call.text("junit"), to_junit(section,
                                            call.has("subject") ? call.text("subject")
                                            : test == "check"   ? "merged shards"
                                                                : "trace",
                                            test));
  }
  return exit_of(section);
}

}  // namespace scissorhands
