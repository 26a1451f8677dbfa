// The few Unicode operations that tokenizers need. Text is valid UTF-8, except in a TextStream.
#pragma once

#include <string>
#include <string_view>

namespace scissorhands {

std::u32string code_points(std::string_view text);
std::string to_utf8(char32_t code);

/// Both are empty for an empty text.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);

/// As the tokenizers library does it: nothing moves or composes across a character that is newer
/// than its tables.
std::string to_nfc(std::string_view text);

/// Without the leading or trailing characters that have the White_Space property.
std::string_view strip_leading_space(std::string_view text);
std::string_view strip_trailing_space(std::string_view text);

/// Turns bytes that arrive in pieces, as tokens do, into whole characters.
class TextStream {
 public:
  /// Holds back a character that is not complete yet. A byte that fits none becomes U+FFFD.
  std::string push(std::string_view piece);
  /// What was held back, as U+FFFD.
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace scissorhands
