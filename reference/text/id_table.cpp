#include "reference/text/id_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "reference/base/errors.hpp"
#include "reference/base/lists.hpp"
#include "reference/base/parse.hpp"
#include "reference/text/padding.hpp"
#include "reference/text/pattern.hpp"

namespace scissorhands {
namespace {

constexpr const char* kIfTheyAreIds = "if all are ids, put them on one line or in a JSON array";

struct TableRow {
  std::vector<std::string> cells;
  bool first_is_blank;  ///< as is the name of a data frame's index; such a cell is not in `cells`
  std::string where;
};

std::vector<TableRow> table_rows(const Path& path, const std::string& text) {
  // Where semicolons separate, a comma is a decimal mark.
  const bool semicolons = text.find(';') != std::string::npos;
  std::vector<TableRow> rows;
  for_each_line(path, text, [&](const std::string& line, const std::string& where) {
    std::vector<std::string> cells = split(line, semicolons ? " \t\f\v;" : " \t\f\v,");
    for (std::string& cell : cells) {
      if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
        cell = cell.substr(1, cell.size() - 2);
    }
    std::erase(cells, "");
    const bool first_is_blank = line.find_first_of(",;\t") == 0 || line.starts_with("\"\"");
    if (!cells.empty()) rows.push_back({std::move(cells), first_is_blank, where});
  });
  return rows;
}

/// numpy.savetxt writes 12 as 1.200000000000000000e+01.
std::optional<double> whole_number(const std::string& cell) {
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  const bool whole = error == std::errc{} && *stop == '\0' && value == std::floor(value);
  return whole ? std::optional(value) : std::nullopt;
}

Token parse_id(const std::string& cell, const std::string& where, Index vocabulary) {
  const auto number = whole_number(cell);
  return static_cast<Token>(
      parse_integer(number ? fmt::format("{:.0f}", *number) : cell, where, 0, vocabulary - 1));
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

bool all_have_width(std::span<const TableRow> rows, std::size_t width) {
  return std::ranges::all_of(rows, [&](const TableRow& row) { return row.cells.size() == width; });
}

/// True if a column counts up by one, or if it is the first of two and rises for longer than ids
/// would by chance, as the index of a filtered data frame does.
bool numbers_the_rows(std::span<const TableRow> rows, std::size_t column) {
  constexpr std::size_t kLongerThanChance = 8;
  if (rows.size() < 2) return false;
  bool counts = rows.size() > 2 || whole_number(rows[0].cells[column]).value_or(2) <= 1;
  bool rises = column == 0 && rows[0].cells.size() == 2 && rows.size() >= kLongerThanChance;
  for (std::size_t i = 1; i < rows.size() && (counts || rises); ++i) {
    const auto earlier = whole_number(rows[i - 1].cells[column]);
    const auto later = whole_number(rows[i].cells[column]);
    if (!earlier || !later) return false;
    counts = counts && *later == *earlier + 1;
    rises = rises && *later > *earlier;
  }
  return counts || rises;
}

/// A data frame whose columns have no names calls them 0, 1, 2 and so on.
bool numbers_the_columns(const TableRow& row) {
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i)) return false;
  }
  return true;
}

/// The column of ids, if the first row is certainly a header and the rest can be read under it.
std::optional<std::size_t> column_under_header(std::span<const TableRow> rows) {
  static const Pattern name_of_ids(R"(\A(?i:(input|token)?_?ids?|tokens?)\z)", "");
  const TableRow& header = rows.front();
  const auto body = rows.subspan(1);
  if (body.empty()) return std::nullopt;
  const bool named = name_of_ids.occurs_in(header.cells.back());
  if (header.cells.size() == 1 && named && all_have_width(body, 1)) return 0;
  if (!all_have_width(body, 2)) return std::nullopt;
  if (header.cells.size() == 1 && header.first_is_blank) {
    return named || whole_number(header.cells[0]) == 0 ? std::optional(1) : std::nullopt;
  }
  const bool names_an_index = header.cells.size() == 2 && !whole_number(header.cells[0]) &&
                              !name_of_ids.occurs_in(header.cells[0]);
  return names_an_index && named && numbers_the_rows(body, 0) ? std::optional(1) : std::nullopt;
}

void refuse_header_or_index(std::span<const TableRow> rows, bool named_as_table) {
  if (rows.size() < 2) return;
  const TableRow& first = rows.front();
  const auto body = rows.subspan(1);
  // A batch without padding has rows of several widths.
  const auto [shortest, longest] =
      std::ranges::minmax_element(body, {}, [](const TableRow& row) { return row.cells.size(); });
  const std::size_t narrowest = shortest->cells.size();
  const std::size_t width = longest->cells.size();
  const auto is_word = [](const std::string& cell) {
    return cell.find_first_of("0123456789") == std::string::npos;
  };
  if (const auto word = std::ranges::find_if(first.cells, is_word); word != first.cells.end()) {
    throw InputError(
        "{}: {} is not a whole number. If it is a header, keep only the column of ids, "
        "and name it input_ids",
        first.where, quote(*word));
  }
  const bool as_wide = first.cells.size() == width;
  // A lone 0 is also the BOS of many models, so only a table's name casts doubt on it.
  if (numbers_the_columns(first) && (as_wide || first.cells.size() + 1 == width) &&
      (width > 1 || named_as_table)) {
    throw InputError(
        "{}: may be a header that numbers the columns from 0. Remove it and any index; "
        "or, {}",
        first.where, kIfTheyAreIds);
  }
  for (std::size_t column = 0; width > 1 && column < narrowest; ++column) {
    const bool first_is_like_the_rest = first.cells.size() >= narrowest;
    if (!numbers_the_rows(first_is_like_the_rest ? rows : body, column) &&
        !(body.size() > 2 && numbers_the_rows(body, column))) {
      continue;
    }
    throw InputError("{}: column {} may be an index that numbers the rows. Remove it; or, {}",
                     first.where, column + 1, kIfTheyAreIds);
  }
}

}  // namespace

std::vector<Token> read_id_table(const Path& path, const std::string& text, bool named_as_table,
                                 Index vocabulary) {
  refuse_grouped_digits(path, text);
  const std::vector<TableRow> rows = table_rows(path, text);
  std::vector<Token> ids;
  if (const auto column = rows.empty() ? std::nullopt : column_under_header(rows)) {
    for (const TableRow& row : std::span(rows).subspan(1))
      ids.push_back(parse_id(row.cells[*column], row.where, vocabulary));
    return ids;
  }
  refuse_header_or_index(rows, named_as_table);
  const std::vector<std::vector<Token>> lines = map_each(rows, [&](const TableRow& row) {
    return map_each(row.cells,
                    [&](const std::string& cell) { return parse_id(cell, row.where, vocabulary); });
  });
  if (const auto padding = lines.size() > 1 ? likely_padding(lines) : std::nullopt) {
    throw InputError("{}: looks padded with the id {}, which would be scored. Remove it; or, {}",
                     rows[padding->row].where, padding->id, kIfTheyAreIds);
  }
  for (const std::vector<Token>& line : lines) ids.insert(ids.end(), line.begin(), line.end());
  return ids;
}

}  // namespace scissorhands
