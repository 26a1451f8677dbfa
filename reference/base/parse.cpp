#include "reference/base/parse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

template <class Number>
bool read_whole(std::string_view text, Number& value) {
  text = trim(text);
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc{} && stop == end;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const auto stop = std::min(text.find_first_of(separators, start), text.size());
    const auto piece = trim(text.substr(start, stop - start));
    if (!piece.empty()) pieces.emplace_back(piece);
    start = stop + 1;
  }
  return pieces;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown;
  while (!text.empty() && shown.size() < kLongest) {
    utf8proc_int32_t code = -1;
    const auto length = std::max<utf8proc_ssize_t>(
        1, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), &code));
    const bool hidden = code < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
    shown += hidden ? "?" : text.substr(0, length);
    text.remove_prefix(length);
  }
  return fmt::format("'{}{}'", shown, text.empty() ? "" : "...");
}

Index parse_integer(std::string_view text, std::string_view what, Index least, Index most) {
  Index value = 0;
  if (!read_whole(text, value) || value < least || value > most) {
    throw InputError("{}: {} is not a whole number from {} to {}", what, quote(text), least, most);
  }
  return value;
}

double parse_real(std::string_view text, std::string_view what) {
  double value = 0;
  if (!read_whole(text, value) || !std::isfinite(value)) {
    throw InputError("{}: {} is not a finite number such as 0.25", what, quote(text));
  }
  return value;
}

std::size_t parse_choice(std::string_view text, std::string_view what,
                         std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, trim(text));
  if (found == names.end()) {
    throw InputError("{}: {} is not supported; use one of {}", what, quote(text),
                     fmt::join(names, ", "));
  }
  return found - names.begin();
}

}  // namespace scissorhands
