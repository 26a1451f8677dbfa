#include "reference/text/padding.hpp"

#include <algorithm>
#include <map>

namespace scissorhands {
namespace {

constexpr Index kShortRun = 3;
constexpr Index kLongRun = 8;

template <class Iterator>
Index length_of_run(const Iterator& first, const Iterator& end) {
  return std::find_if(first, end, [&](Token id) { return id != *first; }) - first;
}

}  // namespace

std::optional<Padding> likely_padding(std::span<const std::vector<Token>> rows) {
  const auto is_as_long = [&](const auto& row) { return row.size() == rows.front().size(); };
  if (rows.empty() || std::ssize(rows.front()) <= kShortRun ||
      !std::ranges::all_of(rows, is_as_long)) {
    return std::nullopt;
  }
  std::map<Token, std::vector<std::size_t>> rows_with_run;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::vector<Token>& ids = rows[row];
    for (const auto& [id, run] : {std::pair(ids.front(), length_of_run(ids.begin(), ids.end())),
                                  std::pair(ids.back(), length_of_run(ids.rbegin(), ids.rend()))}) {
      if (run >= kLongRun) return Padding{row, id};
      if (run >= kShortRun) rows_with_run[id].push_back(row);
    }
  }
  for (const auto& [id, found] : rows_with_run) {
    if (rows.size() > 1 && 4 * found.size() >= rows.size()) return Padding{found.front(), id};
  }
  return std::nullopt;
}

}  // namespace scissorhands
