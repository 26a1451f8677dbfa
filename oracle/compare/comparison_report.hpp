// How the verdict of compare is shown.
#pragma once

#include "oracle/compare/comparison.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

/// `subject_argument` is what to give --subject when replaying a failure.
Section present(const Comparison& result, std::string_view subject_argument);

}  // namespace scissorhands
