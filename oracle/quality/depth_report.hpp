// How the task needle is shown by the depth of the passkey.
#pragma once

#include "oracle/quality/sweep.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

/// A row for each setting, and a column for each band of depths.
Table depth_table(const Sweep& sweep);
/// An object for each band, under the setting of that number.
Json depth_json(const Sweep& sweep, Index setting);
/// Writes STEM.csv, and as STEM.svg a panel for each setting.
Picture publish_depths(const Sweep& sweep, const Path& stem);

}  // namespace scissorhands
