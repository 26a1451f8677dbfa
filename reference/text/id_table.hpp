// Token ids as plain text, which may be a table from a spreadsheet or a data frame.
#pragma once

#include <string>
#include <vector>

#include "reference/base/files.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

/// `text` is what `path` holds. A header and an index column are left out where they are certain,
/// and refused where they could be ids. `named_as_table` says that the file is a CSV or TSV.
std::vector<Token> read_id_table(const Path& path, const std::string& text, bool named_as_table,
                                 Index vocabulary);

}  // namespace scissorhands
