#include "reference/text/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "reference/base/errors.hpp"
#include "reference/text/unicode_ranges.hpp"

namespace scissorhands {
namespace {

const utf8proc_uint8_t* bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

constexpr const char* kReplacement = "\uFFFD";

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

struct Character {
  utf8proc_int32_t code = 0;
  std::size_t length = 0;
};

Character read_character(std::string_view text) {
  Character first;
  const auto length = utf8proc_iterate(bytes(text), std::ssize(text), &first.code);
  if (length <= 0) throw InputError("the text is not valid UTF-8");
  first.length = length;
  return first;
}

bool is_space(utf8proc_int32_t code) {
  const auto category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::string compose(std::string_view text) {
  utf8proc_uint8_t* composed = nullptr;
  // Without STABLE, it would compose what Unicode excludes from composition.
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  const auto length = utf8proc_map(bytes(text), std::ssize(text), &composed, options);
  const std::unique_ptr<void, void (*)(void*)> owner(composed, std::free);
  if (length < 0) throw InputError("the text cannot be normalised: {}", utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(composed), static_cast<std::size_t>(length)};
}

bool is_left_alone(char32_t code) {
  const auto* range = std::ranges::lower_bound(kNotNormalised, code, {}, &CodeRange::last);
  return range != kNotNormalised.end() && range->first <= code;
}

}  // namespace

std::u32string code_points(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const Character first = read_character(text);
    codes += static_cast<char32_t>(first.code);
    text.remove_prefix(first.length);
  }
  return codes;
}

std::string to_utf8(char32_t code) {
  std::array<utf8proc_uint8_t, 4> encoded{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), encoded.data());
  return {encoded.begin(), encoded.begin() + size};
}

std::string_view first_character(std::string_view text) {
  return text.empty() ? text : text.substr(0, read_character(text).length);
}

std::string_view last_character(std::string_view text) {
  std::size_t start = text.empty() ? 0 : text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  return text.substr(start);
}

std::string to_nfc(std::string_view text) {
  std::string result;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, length] = read_character(text.substr(at));
    if (is_left_alone(code)) {
      result += compose(text.substr(start, at - start));
      result += text.substr(at, length);
      start = at + length;
    }
    at += length;
  }
  return result + compose(text.substr(start));
}

std::string_view strip_leading_space(std::string_view text) {
  while (!text.empty() && is_space(read_character(text).code)) {
    text.remove_prefix(read_character(text).length);
  }
  return text;
}

std::string_view strip_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(read_character(last_character(text)).code)) {
    text.remove_suffix(last_character(text).size());
  }
  return text;
}

std::string TextStream::push(std::string_view piece) {
  pending_ += piece;
  std::string text;
  while (!pending_.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(bytes(pending_), std::ssize(pending_), &code);
    if (length < 0 && std::ssize(pending_) < utf8proc_utf8class[*bytes(pending_)] &&
        std::all_of(pending_.begin() + 1, pending_.end(), is_continuation)) {
      break;
    }
    text += length > 0 ? pending_.substr(0, length) : kReplacement;
    pending_.erase(0, length > 0 ? length : 1);
  }
  return text;
}

std::string TextStream::finish() { return std::exchange(pending_, "").empty() ? "" : kReplacement; }

}  // namespace scissorhands
