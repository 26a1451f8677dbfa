// A verdict as JUnit XML, for CI servers.
#pragma once

#include "oracle/report/section.hpp"

namespace scissorhands {

/// One suite with one test. A run that judged nothing is an error in it.
std::string to_junit(const Section& section, std::string_view subject, std::string_view test);

}  // namespace scissorhands
