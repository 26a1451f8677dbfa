#include "reference/text/documents.hpp"

#include <charconv>
#include <cmath>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"

namespace scissorhands {
namespace {

bool holds_records(const Path& path, std::string_view text) {
  const Path extension = path.extension();
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return true;
  text = trim(text);
  if (!text.starts_with('{')) return false;
  try {
    return JsonValue::parse(text.substr(0, text.find('\n')), "").contains("text");
  } catch (const InputError&) {
    return false;  // prose that happens to begin with a brace
  }
}

/// numpy.savetxt writes 12 as 1.200000000000000000e+01, and a CSV writer may put it in quotes.
Token parse_id(std::string text, const std::string& where, Index vocabulary) {
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && *stop == '\0' && value == std::floor(value))
    text = fmt::format("{:.0f}", value);
  return static_cast<Token>(parse_integer(text, where, 0, vocabulary - 1));
}

/// In a column of single ids, "12,345" may be one id as a spreadsheet shows it, or two.
void refuse_grouped_digits(const Path& path, const std::string& text) {
  bool is_column = true;
  bool has_single = false;
  std::string doubt;
  for_each_line(path, text, [&](const std::string& line, const std::string& where) {
    const std::string_view cell = trim(line);
    const auto mark = cell.find_first_not_of("0123456789");
    if (mark == std::string_view::npos) {
      has_single = true;
    } else if (mark > 3 || cell.size() != mark + 4 || cell.find_last_not_of("0123456789") != mark ||
               cell[mark] != ',') {
      is_column = false;
    } else if (doubt.empty()) {
      doubt = where + ": " + quote(cell);
    }
  });
  if (is_column && has_single && !doubt.empty()) {
    throw InputError("{} may be one id or two; remove the comma, or put a space after it", doubt);
  }
}

}  // namespace

std::vector<std::string> read_documents(const Path& path, TextMode mode) {
  const std::string text = read_text(path, mode);
  // A mark before JSON is part of no document, so even raw text does without it.
  const std::string_view unmarked =
      std::string_view(text).substr(text.starts_with("\uFEFF") ? 3 : 0);
  if (!holds_records(path, unmarked)) return {text};
  std::vector<std::string> documents;
  for (const JsonValue& record : parse_records(path, std::string(unmarked)))
    documents.push_back(record["text"].string());
  return documents;
}

Document read_token_file(const Path& path, Index vocabulary) {
  const std::string text = read_text(path);
  Document ids;
  if (trim(text).starts_with('[')) {
    for (const JsonValue& id : JsonValue::parse(text, path.string()).elements()) {
      ids.push_back(static_cast<Token>(id.integer(0, vocabulary - 1)));
    }
    return ids;
  }
  refuse_grouped_digits(path, text);
  // Where semicolons separate, a comma is a decimal mark.
  const char* separators = text.find(';') == std::string::npos ? " \t\f\v," : " \t\f\v;";
  for_each_line(path, text, [&](const std::string& line, const std::string& where) {
    for (auto start = line.find_first_not_of(separators); start != std::string::npos;) {
      const auto stop = line.find_first_of(separators, start);
      ids.push_back(parse_id(line.substr(start, stop - start), where, vocabulary));
      start = line.find_first_not_of(separators, stop);
    }
  });
  return ids;
}

}  // namespace scissorhands
