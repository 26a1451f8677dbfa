// How quality under several settings is shown.
#pragma once

#include "oracle/quality/sweep.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

/// Its policy, budget, format and other options, as one phrase.
std::string name_of(const Setting& setting);

/// With `max_loss`, a share, it also names the smallest setting within it.
Section present(const Sweep& sweep, std::optional<double> max_loss);

/// Writes STEM.csv, and the plot of quality against memory as STEM.svg.
Picture publish(const Sweep& sweep, const Path& stem);

}  // namespace scissorhands
