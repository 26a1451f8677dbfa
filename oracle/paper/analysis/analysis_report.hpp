// How the measurements of attention are shown.
#pragma once

#include "oracle/paper/analysis/analysis.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

/// `pieces` are the texts of the first window's tokens. Writes each plot, with its CSV, into
/// `folder`. The first section is the summary, and has the JSON.
std::vector<Section> present(const Analysis& analysis, const std::vector<std::string>& pieces,
                             const Path& folder);

}  // namespace scissorhands
