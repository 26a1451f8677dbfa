#include "reference/text/documents.hpp"

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/base/parse.hpp"
#include "reference/text/id_records.hpp"
#include "reference/text/id_table.hpp"

namespace scissorhands {
namespace {

bool is_named(const Path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0;
}

bool is_named_as_table(const Path& path) { return is_named(path, {".csv", ".tsv"}); }

bool parses_as_json(std::string_view text) {
  try {
    JsonValue::parse(text, "");
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Prose may begin with a bracket or a brace. JSON with objects is known by its start, so that a
/// damaged file is refused too. But a whole line of JSON with prose after it is a quotation.
bool looks_like_json(std::string_view text) {
  text = trim(text);
  if (const auto line_end = text.find('\n');
      line_end != std::string_view::npos && trim(text.substr(line_end)).find_first_of("[{/") != 0 &&
      parses_as_json(text.substr(0, line_end))) {
    return false;
  }
  const bool is_array = text.starts_with('[');
  const std::string_view object = is_array ? trim(text.substr(1)) : text;
  if (object.starts_with('{') && trim(object.substr(1)).starts_with('"')) return true;
  return is_array && parses_as_json(text);
}

/// The lines of JSON Lines, or else the one value that the text is.
std::vector<JsonValue> json_values(const Path& path, const std::string& text) {
  const std::string_view trimmed = trim(text);
  const auto line_end = trimmed.find('\n');
  if (line_end != std::string_view::npos && !parses_as_json(trimmed.substr(0, line_end))) {
    return {JsonValue::parse(text, path.string())};
  }
  std::vector<JsonValue> values;
  for_each_line(path, text, [&](const std::string& line, const std::string& where) {
    values.push_back(JsonValue::parse(line, where));
  });
  return values;
}

}  // namespace

std::vector<std::string> read_documents(const Path& path, TextMode mode) {
  const std::string text = read_text(path, mode);
  // A mark before JSON is part of no document, so even raw text does without it.
  const std::string_view unmarked =
      std::string_view(text).substr(text.starts_with("\uFEFF") ? 3 : 0);
  if (!is_named(path, {".json", ".jsonl", ".ndjson"}) && !looks_like_json(unmarked)) {
    if (!is_named_as_table(path)) return {text};
    throw InputError(
        "{}: is a table, whose header and separators would be scored as text. Save it as JSON "
        "Lines with a 'text' field, or name it *.txt to have it read as it is",
        path.string());
  }
  std::vector<std::string> documents;
  for (const JsonValue& value : json_values(path, std::string(unmarked))) {
    for (const JsonValue& record : value.is_array() ? value.elements() : std::vector{value}) {
      if (!record.is_object()) record.refuse("must be an object with a 'text' field");
      documents.push_back(record["text"].string());
    }
  }
  return documents;
}

std::vector<Document> read_token_documents(const Path& path, Index vocabulary) {
  const std::string text = read_text(path);
  // JSON begins with an array, an object or a comment.
  if (trim(text).find_first_of("[{/") == 0) {
    return read_id_records(json_values(path, text), vocabulary);
  }
  return {read_id_table(path, text, is_named_as_table(path), vocabulary)};
}

Document read_token_file(const Path& path, Index vocabulary) {
  std::vector<Document> documents = read_token_documents(path, vocabulary);
  if (documents.size() != 1) {
    throw InputError("{}: holds {} sequences of ids; give one", path.string(), documents.size());
  }
  return std::move(documents.front());
}

}  // namespace scissorhands
