// Readers for the text and token files that a model is run on.
#pragma once

#include <string>
#include <vector>

#include "reference/base/files.hpp"
#include "reference/base/json.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

using Document = std::vector<Token>;

/// The whole of a plain text, or each `text` field of JSON Lines or of a JSON array. A file is
/// JSON if it is named *.json, *.jsonl or *.ndjson, or its first line is an object with that field.
std::vector<std::string> read_documents(const Path& path, TextMode mode = TextMode::kClean);

/// Ids separated by white space or commas, or a JSON array of them. Each is below `vocabulary`.
Document read_token_file(const Path& path, Index vocabulary);

}  // namespace scissorhands
