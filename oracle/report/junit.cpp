#include "oracle/report/junit.hpp"

#include <fmt/core.h>

namespace scissorhands {

std::string to_junit(const Section& section, std::string_view subject, std::string_view test) {
  const bool failed = section.verdict == Verdict::kFail;
  const bool not_judged = !failed && section.verdict != Verdict::kPass;
  const std::string text = escape_markup(to_text(section));
  const std::string body =
      failed || not_judged
          ? fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", failed ? "failure" : "error",
                        name(section.verdict.value_or(Verdict::kNotRun)),
                        escape_markup(section.headline), text)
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
