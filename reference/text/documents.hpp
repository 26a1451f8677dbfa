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
/// JSON if its name or its contents say so.
std::vector<std::string> read_documents(const Path& path, TextMode mode = TextMode::kClean);

/// One document of ids separated by white space or commas; or JSON with one or more, as arrays or
/// as `input_ids`, without their padding. Each id is below `vocabulary`.
std::vector<Document> read_token_documents(const Path& path, Index vocabulary);

/// The same, from a file that must hold one document.
Document read_token_file(const Path& path, Index vocabulary);

}  // namespace scissorhands
